import tomllib
from pathlib import Path

import msgspec
import pytest

from ledger import BadInput, Ledger
from ledger.store.reader import Reader
from ledger.toml import declaration_of, parse_declaration, read_declaration
from ledger.views.gate_lint import gate_warnings
from relic_engine.declarations import load_declaration, shipped
from relic_engine.declarations.templates import blank_text, successor_text
from relic_engine.studies.plan import check_plan
from relic_engine.studies.ranges import game_gate_warnings


def test_new_writes_what_can_be_registered_and_overwrites_nothing(relic):
    relic("new", "mine.toml")
    assert relic("register", "mine.toml", "--check", "--json").json["warnings"] == []
    Path("mine.toml").write_text("mine")
    relic("new", "mine.toml", status=2)
    assert Path("mine.toml").read_text() == "mine"
    assert "Did you mean 'b5.2'" in relic("new", "x.toml", "--from", "b52", status=2).err
    for name in shipped():
        relic("new", f"after-{name}.toml", "--from", name)
        copy, model = read_declaration(Path(f"after-{name}.toml")), load_declaration(name)
        assert copy == msgspec.structs.replace(model, name=copy.name, follows=name, lesson="")
    assert not Path("relic.duckdb").exists()


def test_a_successor_is_its_parent_with_a_new_name(bench, demo_ledger):
    odd = tomllib.loads(bench.declaration) | {"title": 'a "b"\n\\ \x7f \U0001f600', "name": "a\nb"}
    odd["utilities"] = {"two words": ["-loss"]}
    Ledger(demo_ledger).register(odd, "items.csv")
    for study in Reader(demo_ledger).state.studies.values():
        expected = msgspec.structs.replace(
            study.declaration, name="next", follows=study.name, lesson=""
        )
        assert parse_declaration(successor_text(study, "next"), "") == expected


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("title", "titel", "Unknown key 'titel'. Did you mean 'title'?"),
        (
            "size = 8   # [RELIC]\nsplits",
            "Size = 8\nsplits",
            "in partitions.confirmation. Did you mean 'size'?",
        ),
        ("at_least = 11", "atleast = 11", "in gates no. 4. Did you mean 'at_least'?"),
        ('kind = "fact"', 'knid = "fact"', "Did you mean 'kind'?"),
        ('kind = "paired"', 'kind = "pair"', "in gates no. 6.kind. Did you mean 'paired'?"),
        ('success = "truth"', 'success = "Truth"', "in metrics.success. Did you mean 'truth'?"),
        ("horizon", "horizont", "in runner. Did you mean 'horizon'?"),
        ("member = 2", "membre = 2", "in arms.second_member.policy. Did you mean 'member'?"),
        ("horizon = 30", 'horizon = 30\nlesson = ""', "belongs at the top of the file"),
        ("horizon = 30", "horizon = 30 30", "not valid TOML"),
        ("horizon = 30", "horizon = 1001", "<= 1000 in runner.horizon"),
        ("at_least = 11", "at_least = nan", "at_least = NaN is not a number"),
        ("size = 12", 'size = "12"', 'whole number or "all" in partitions.admission.size'),
        ('["LocateTarget"]', '["Deliver"]', "LocateTarget only"),
        ("rank = 2", "rank = 25", "of only 24 programs"),
        (
            '{ kind = "missing_stage" }',
            '{ kind = "agent", function = "f", on_error = { success = 0 } }',
            "must be true or false",
        ),
        (
            '"goDestination"]   # [RELIC]\nprogram_length = 3',
            '"a", "b", "c", "d", "e", "f"]\nprogram_length = 6',
            "50,000",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place_and_the_likely_word(old, new, words):
    text = shipped()["b5.2"].read_text()
    assert old in text
    with pytest.raises(BadInput) as error:
        check_plan(parse_declaration(text.replace(old, new), "f"))
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("gate", "verdict"),
    [
        ({"kind": "bound", "at_least": 0}, "cannot fail"),
        ({"kind": "bound", "at_least": 1}, None),
        ({"kind": "bound", "at_least": 4}, None),
        ({"kind": "bound", "at_least": 5}, "cannot pass"),
        ({"kind": "bound", "at_least": 80, "of": "mean"}, "cannot pass"),
        ({"kind": "bound", "at_least": 3, "at_most": 2}, "cannot pass"),
        ({"kind": "bound", "at_least": 0.3, "at_most": 0.4, "of": "mean"}, "cannot pass"),
        ({"kind": "bound", "at_most": 10**9, "metric": "loss"}, None),
        ({"kind": "margin", "over": "baseline", "at_least": -4}, "cannot fail"),
        ({"kind": "margin", "over": "baseline", "at_least": -3}, None),
        ({"kind": "margin", "over": "candidate", "at_least": 1, "metric": "loss"}, "cannot pass"),
        ({"kind": "paired", "at_least": 5}, "cannot pass"),
        ({"kind": "agreement", "at_most": 4}, "cannot fail"),
        ({"kind": "sign_test", "at_most": 0.05}, "cannot pass"),
        ({"kind": "sign_test", "at_most": "1/16"}, None),
    ],
)
def test_a_gate_without_teeth_is_pointed_out(gate, verdict):
    fields = tomllib.loads(blank_text("s"))
    fields["partitions"]["admission"]["size"] = 4
    fields["metrics"]["loss"] = "decimal"
    figure = gate["kind"] in ("bound", "margin")
    needs = {"metric": "correct"} if figure else {"over": "baseline", "utility": "accuracy"}
    fields["gates"][:1] = [{"name": "g", "arm": "candidate", **needs, **gate}]
    found = [said.partition(":")[0] for said in gate_warnings(declaration_of(fields, ""), {})]
    assert found == ([f"The gate 'g' {verdict}"] if verdict else [])


def test_the_runner_knows_what_its_arms_can_score(relic, monkeypatch):
    for name in ("b5", "b5.1", "b5.2"):
        assert list(game_gate_warnings(load_declaration(name), {})) == []
    text = shipped()["b5.2"].read_text().replace('["LocateTarget"]', "[]")
    text = text.replace('"invalid"\nat_most = 0', '"invalid"\nat_most = 360')
    text = text.replace(
        '"representative"\nmetric = "contract"', '"missing_stage"\nmetric = "contract"', 1
    )
    Path("s.toml").write_text(text)
    warnings = relic("register", "s.toml", "--check", "--json").json["warnings"]
    assert [said.partition(":")[0] for said in warnings] == [
        "The gate 'no invalid commands' cannot fail",
        "The gate 'contracts' cannot pass",
        "The gate 'nonrealizable' cannot pass",
    ]
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.confirm", lambda question: False)
    assert "Warning: The gate 'contracts' cannot pass" in relic("register", "s.toml").out
    assert not Path("relic.duckdb").exists()


def test_too_few_games_says_where_to_get_more(relic):
    Path("s.toml").write_text(shipped()["b5.2"].read_text().replace("size = 12", "size = 90000"))
    assert "relic-ledger data download" in relic("register", "s.toml", status=2).err
