import pytest

from ledger import BadInput
from ledger.toml import parse_declaration

TEXT = """
name = "my study"
question = "Vraiment\N{NO-BREAK SPACE}?"
metrics = { "f1 score" = "decimal" }
arms = { "new model" = {} }
partitions.admission = { size = 4, arms = ["new model"] }
gates = [{ name = "g", kind = "bound", arm = "new model", metric = "f1 score", at_least = 1 }]
"""


@pytest.mark.parametrize(
    ("signed", "spellings"),
    [
        (1, ["1", '"1"', "1.0", '"01"', '"3/3"']),
        (0, ["-0.0", '"0/5"']),
        ("0.5", ["0.5", "0.50", '"2/4"', "5e-1"]),
        ("-2/3", ['"-2/3"', '"-4/6"']),
        ("1" + "0" * 30, ["1e30"]),
    ],
)
def test_equal_thresholds_are_signed_alike(signed, spellings):
    for spelling in spellings:
        [gate] = parse_declaration(TEXT.replace("= 1 ", f"= {spelling} "), "s.toml").gates
        assert gate.at_least == signed


def test_a_no_break_space_in_a_name_is_a_space():
    pasted = TEXT
    for name in ("my study", "f1 score", "new model"):
        pasted = pasted.replace(name, name.replace(" ", "\N{NO-BREAK SPACE}"), 1)
    declaration = parse_declaration(pasted, "s.toml")
    assert declaration == parse_declaration(TEXT, "s.toml")
    assert declaration.question == "Vraiment\N{NO-BREAK SPACE}?"
    with pytest.raises(BadInput, match="differ only in a no-break space"):
        parse_declaration(pasted.replace("= {} }", '= {}, "new model" = {} }'), "s.toml")
