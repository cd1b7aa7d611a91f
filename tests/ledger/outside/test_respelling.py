from ledger.outside.respelling import plain


def test_one_instant_has_one_spelling_and_another_instant_another():
    same = [
        "2020-01-01 01:00:00.5+01:00",
        "2020-01-01T00:00:00.500000+0000",
        "2020-01-01 00:00:00.5Z",
    ]
    *spelled, later = plain([*same, "2020-01-01 01:00:00.5Z"])
    assert len(set(spelled)) == 1 and later not in spelled
