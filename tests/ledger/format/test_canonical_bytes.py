import json

import pytest
import rfc8785
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.errors import BadInput
from ledger.format import canonical

seeded = settings(derandomize=True, max_examples=100, database=None, deadline=None)
SAFE = 2**53 - 1
texts = st.text() | st.text('"\\[]{}\x00\x1f\x7f\u2028/é\ue000\uffff🙂')


def values(keys):
    return st.recursive(
        st.none() | st.booleans() | st.integers(-SAFE, SAFE) | texts,
        lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
        max_leaves=20,
    )


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@seeded
@given(values(texts.map(lambda key: "".join(c for c in key if c <= "\uffff"))))
def test_the_bytes_are_those_of_an_independent_library(value):
    data = canonical.encode(value)
    assert data == rfc8785.dumps(value)
    assert canonical.decode(data) == value


@seeded
@given(values(texts), st.booleans(), st.booleans())
def test_whatever_is_accepted_is_rfc_8785(value, escaped, ordered):
    spelled = json.dumps(value, ensure_ascii=escaped, sort_keys=ordered, separators=(",", ":"))
    try:
        canonical.decode(spelled.encode())
    except BadInput:
        return
    assert spelled.encode() == rfc8785.dumps(value)


@seeded
@given(values(st.text('"\\[]{}')), st.integers(55, 70))
def test_the_limit_on_nesting_is_exact_whatever_strings_hold(value, levels):
    for _ in range(levels):
        value = [value]
    if depth(value) <= canonical.MAX_DEPTH:
        assert canonical.decode(canonical.encode(value)) == value
    else:
        with pytest.raises(BadInput, match="64 levels"):
            canonical.decode(canonical.encode(value))


@pytest.mark.parametrize(
    "text",
    [
        *('{"a":1,"a":1}', '{"b":1,"a":1}', "[1, 2]", "1.0", "1e3", "-0", "01", "NaN", ""),
        *(str(SAFE + 1), "9" * 30, "9" * 5000, '"\\u0041"', '"\\/"', '"\\ud800"', '"\\u001F"'),
        *('{"\ue000":1,"🙂":1}', '{"🙂":1,"\ue000":1}'),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_other_spellings_are_refused(text):
    with pytest.raises(BadInput):
        canonical.decode(text.encode())


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 0.5, SAFE + 1, "\ud800", {1: 1}])
def test_what_cannot_be_signed_is_refused_and_never_changed(value):
    with pytest.raises(BadInput):
        canonical.decode(canonical.encode({"detail": [None, value]}))
