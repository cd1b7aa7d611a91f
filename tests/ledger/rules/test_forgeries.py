"""Forgeries by someone who holds both keys, so that every hash and signature is in order."""

import copy
import random
from types import SimpleNamespace

import pytest
import small_study
from forging import first, loosen, read, resign, save
from trials import trials

from ledger.errors import BadInput
from ledger.format import bodies
from ledger.format.events import Draft, citing
from ledger.format.signing import Signer
from ledger.rules import steps
from ledger.sql import all_views
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.studies import operations
from ledger.toml import parse_declaration
from ledger.views.audit import audit
from ledger.views.timeline import summary


def flipped_gate(events):
    gate = first(events, "gate")
    gate.body["passed"] = False
    return gate, "Rule 5"


def flipped_decision(events):
    decision = first(events, "decision")
    decision.body.update(outcome="abstained", failed=["better"])
    return decision, "Rule 5"


def softened_threshold(events):
    """The gate is passed as if its threshold were lower than the one registered."""
    first(events, "registered").body["declaration"]["gates"][0]["at_least"] = 4
    return first(events, "gate"), "Rule 5"


def registered_again_more_softly(events):
    again = copy.deepcopy(first(events, "registered"))
    again.body["declaration"]["gates"][0]["at_least"] = 0
    events.insert(events.index(first(events, "gate")), again)
    return again, "Rule 1"


def dropped_game(events):
    table = first(events, "results", arm="old").tables["results"]
    for column in table.values():
        del column[0]
    return first(events, "gate"), "Rule 4"


def replaced_result(events):
    again = copy.deepcopy(first(events, "results", arm="old"))
    events.insert(events.index(first(events, "gate")), again)
    return again, "Rule 4"


def hand_picked_draw(events):
    opened = first(events, "opened")
    drawn = opened.tables["items"]["id"]
    drawn[0] = next(item for item in small_study.catalogue()["id"] if item not in drawn)
    return opened, "Rule 7"


def another_secret(events):
    opened = first(events, "opened")
    opened.body["secret"] = "0" * 64
    opened.envelope["statement"]["answer"]["values"]["partition:admission"] = "0" * 64
    return opened, "Rule 2"


def freeze_moved_after_the_opening(events):
    frozen = first(events, "frozen")
    events.remove(frozen)
    events.insert(events.index(first(events, "opened")) + 1, frozen)
    return first(events, "requested"), "Rule 2"


def second_freeze_after_the_opening(events):
    again = copy.deepcopy(first(events, "frozen"))
    events.insert(events.index(first(events, "opened")) + 1, again)
    return again, "Rule 3"


def confirmation_after_an_abstention(events):
    first(events, "results", arm="old").tables["results"]["right"] = [True] * 4
    first(events, "gate").body.update(passed=False, figure="0")
    first(events, "decision").body.update(outcome="abstained", failed=["better"])
    return first(events, "requested", partition="confirmation"), "Rule 2"


def abandoned_instead_of_judged(events):
    gate = first(events, "gate")
    gate.body = {"kind": "abandoned", "study": "small", "why": "It looks bad."}
    return gate, "Rule 8"


FORGERIES = [
    flipped_gate, flipped_decision, softened_threshold, registered_again_more_softly, dropped_game,
    replaced_result, hand_picked_draw, another_secret, freeze_moved_after_the_opening,
    second_freeze_after_the_opening, confirmation_after_an_abstention, abandoned_instead_of_judged,
]  # fmt: skip


def test_each_forgery_is_intact_but_not_lawful(lines, relic, tmp_path, monkeypatch):
    forger = Home()
    monkeypatch.setenv("RELIC_HOME", str(tmp_path / "reviewer"))
    relic("verify", save(tmp_path / "unchanged.jsonl", resign(loosen(lines), forger)))
    for forge in FORGERIES:
        events = loosen(lines)
        culprit, rule = forge(events)
        archive = save(tmp_path / "forged.jsonl", resign(events, forger))
        found = relic("verify", archive, "--json", status=1).json
        seq = next(n for n, event in enumerate(events, 1) if event is culprit)
        assert found["intact"]["ok"], forge
        assert (found["lawful"]["ok"], found["lawful"]["event"]) == (False, seq), forge
        assert rule in found["lawful"]["detail"], forge


def test_a_threshold_rewritten_with_all_that_follows_forks_from_the_pin(lines, relic, tmp_path):
    events = loosen(lines)
    first(events, "registered").body["declaration"]["gates"][0]["at_least"] = 0
    archive = save(tmp_path / "forged.jsonl", resign(events, Home()))
    found = relic("verify", archive, "--json", status=1).json["intact"]
    assert found["event"] == 2
    assert "forks" in found["detail"]


def test_a_rewritten_threshold_needs_the_evaluators_key_too(lines, tmp_path):
    events, author_only = loosen(lines), Home(tmp_path / "author")
    first(events, "registered").body["declaration"]["gates"][0]["at_least"] = 0
    author_only.secret("author.key", Home().secret("author.key"))
    assert "not signed by the evaluator" in read(resign(events, author_only)).unlawful.reason


def test_a_forged_episode_passes_verify_and_fails_replay(relic, path, tmp_path, monkeypatch):
    relic("register", "b5", "--seed", 0)
    relic("run", "b5")
    written, forger = list(Reader(path).lines()), Home()
    monkeypatch.setenv("RELIC_HOME", str(tmp_path / "reviewer"))
    events = loosen(written)
    results = first(events, "results", arm="selected")
    results.tables["results"]["commands"][0][0] = "look"
    archive = save(tmp_path / "forged.jsonl", resign(events, forger))
    relic("verify", archive)
    outcome = relic("replay", archive, status=1)
    assert f"vent {events.index(results) + 1}" in outcome.out + outcome.err


def test_a_key_of_small_order_cannot_join(registered):
    small = ["01" + "00" * 31, "00" * 32, "ec" + "ff" * 30 + "7f", "ee" + "ff" * 30 + "7f"]
    small += ["26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05"]
    for key in small:
        with pytest.raises(BadInput, match="small order"):
            registered.append([Draft(bodies.KeyJoined()).carrying(joins=key)])


def test_the_first_bad_signature_is_named(registered):
    registered.append([Draft(bodies.Note("x", study="small"))] * 200)
    events = loosen(list(registered.lines()))
    author, other = Home().author(), Signer(bytes(32))
    for bad in ({5}, {100, 101, 150}, {204}):
        turns = iter([other if seq in bad else author for seq in range(1, 206)])
        slipping = SimpleNamespace(key=author.key, sign=lambda data, t=turns: next(t).sign(data))
        fault = read(resign(events, Home(), slipping)).broken
        assert (fault.seq, fault.reason) == (min(bad), "its signature does not hold")


def test_a_key_that_never_joined_cannot_sign(lines, tmp_path):
    events, other = loosen(lines), Home(tmp_path / "other")
    events[-1].envelope["key"] = other.author().key
    assert "never joined" in read(resign(events, Home())).broken.reason


RICH = """
name = "rich"
metrics = { right = "truth", cost = "whole", loss = "decimal" }
utilities = { all = ["right", "-cost", "-loss"] }
instruments = ["scorer"]
arms = { new = { repeats = 2 }, old = { repeats = 2 }, hidden = { sequestered = "kept" } }
partitions.pool = { size = 2, splits = ["a"], exposed = "first" }
partitions.admission = { size = 3, arms = ["new", "old"] }
partitions.confirmation = { size = 2, arms = ["new", "hidden"] }
gates = [
{ name = "f", kind = "fact", fact = "proved" },
{ name = "b", kind = "bound", arm = "new", metric = "loss", of = "mean", at_most = "2/3" },
{ name = "m", kind = "margin", arm = "new", over = "old", metric = "cost", at_most = 5 },
{ name = "s", kind = "sign_test", arm = "new", over = "old", utility = "all", at_most = 1 },
{ name = "p", kind = "paired", arm = "new", over = "old", utility = "all", at_least = -3 },
{ name = "a", kind = "agreement", arm = "new", over = "hidden", utility = "all", at_most = 2, \
partition = "confirmation" },
]
"""
ODD = [
    None, True, False, 0, 1, 2, -1, 1000, 2**53 - 1, 1 - 2**53, "", "-", "x", "0", "-0.5", "1/3",
    "9" * 400, "0." + "0" * 390 + "1", "all", "first", "allowed", "admission", "confirmation",
    "pool", "new", "old", "hidden", "rich", "small", "right", "cost", "-loss", "truth", "whole",
    "decimal", "\x00", "0" * 64, "9999-99-99T99:99:99Z", [], [[]], [None], ["x"], {}, {"x": [1]},
]  # fmt: skip


@pytest.fixture
def every_kind(registered):
    """The lines of a ledger with most kinds of event, gate and metric."""
    writer, kept = registered, {"kept": {"program": [1]}}
    items = {**small_study.catalogue(16), "split": ["a", "b"] * 8, "name": list("abcdefghijklmnop")}

    def record(partition, *arms):
        small_study.open_partition(writer, "rich", partition, kept)
        drawn = writer.state.study("rich").draws[partition].items
        writer.append([Draft(bodies.Attempted(partition, "new", drawn[0], 1, study="rich"))])
        for arm in arms:
            cells = drawn * (1 if arm == "hidden" else 2)
            values = {
                "right": True,
                "cost": 1,
                "loss": "0.5",
                "commands": ["look"],
                "stages": ["S"],
            }
            table = {
                "item": cells,
                **{name: [value] * len(cells) for name, value in values.items()},
            }
            if arm != "hidden":
                table["repeat"] = sorted([0, 1] * len(drawn))
            writer.append([steps.results(writer.state.study("rich"), partition, arm, table)])
        operations.judge(writer, "rich", kept)

    with writer.burst():
        operations.abandon(writer, "small", "enough", kept)
        writer.append([citing(bodies.Exposed("looked"), items={"id": items["id"][:1]})])
        writer.append([Draft(bodies.KeyJoined()).carrying(joins=Signer(bytes(32)).key)])
        declared = parse_declaration(RICH, "rich")
        operations.register(
            writer,
            lambda s: steps.registration(s, declared, items, source="x", parent="small"),
            kept,
        )
        small_study.open_partition(writer, "rich", "pool", kept)
        pool = tuple(writer.state.study("rich").draws["pool"].items)
        writer.append([Draft(bodies.Fact("proved", True, {"how": 1}, study="rich"))])
        writer.append([Draft(bodies.Acquired("sample", "pool", pool, study="rich"))])
        writer.append([citing(bodies.Proposed("best", {"a": 1}, study="rich"), ranking={"n": [1]})])
        arms, scorer = {"new": {"v": 1}, "old": {"v": 2}}, {"scorer": {"v": 3}}
        writer.append([steps.freeze(writer.state.study("rich"), arms, scorer)])
        record("admission", "new", "old")
        record("confirmation", "new", "hidden")
    return list(writer.lines())


def places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def mutate(events, chance):
    at = chance.randrange(len(events))
    event, roll = events[at], chance.random()
    if roll < 0.15:
        events.insert(chance.randrange(1, len(events)), copy.deepcopy(event))
    elif roll < 0.25:
        del events[at]
    else:
        event = first(events, "registered", study="rich") if roll < 0.45 else event
        part = chance.choice([event.body, event.body, event.envelope, event.tables or event.body])
        holder, key = chance.choice(list(places(part)))
        if chance.random() < 0.15:
            del holder[key]
        else:
            alike = [odd for odd in ODD if type(odd) is type(holder[key])]
            holder[key] = copy.deepcopy(chance.choice(alike if chance.random() < 0.7 else ODD))


@pytest.mark.parametrize("times", trials(600, 2000))
def test_odd_but_signed_events_end_in_an_answer_never_a_crash(every_kind, tmp_path, times):
    forger, reviewer, seen = Home(), Home(tmp_path / "reviewer"), set()
    archive = tmp_path / "odd.jsonl"
    for seed in range(times):
        events = loosen(every_kind)
        mutate(events, random.Random(seed))
        written = resign(events, forger)
        try:
            found = audit(save(archive, written), reviewer)
        except BadInput as error:
            assert "format version" in str(error)
            continue
        seen.add((found.intact.ok, found.lawful.ok))
        if found.passed:
            record = Reader(archive, reviewer)
            for view in all_views().values():
                assert {len(row) for row in view.rows(record)} <= {len(view.columns(record.state))}
            assert all(isinstance(summary(e.body), str) for e in record.events(1, found.events))
    assert seen >= {(True, True), (True, False), (False, None)}
