"""Sizes for tests whose worth grows with the number of trials."""

import pytest


def trials(routine, exhaustive):
    """The size that CI runs among the slow tests, and the one for `pytest -m exhaustive`."""
    return [
        pytest.param(routine, marks=pytest.mark.slow, id="routine"),
        pytest.param(exhaustive, marks=pytest.mark.exhaustive, id="exhaustive"),
    ]
