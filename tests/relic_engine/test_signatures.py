import inspect

import pytest

import ledger
import relic_engine


@pytest.mark.parametrize("book", [ledger.Ledger, relic_engine.Ledger])
def test_a_notebook_can_show_every_methods_signature(book):
    methods = dict(inspect.getmembers(book, inspect.isfunction))
    signatures = {name: inspect.signature(method) for name, method in methods.items()}
    assert "draws" in signatures["rehearse"].parameters
