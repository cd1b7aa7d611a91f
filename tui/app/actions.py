"""Everything that can be done to an open ledger, once, for keys, help and the command palette."""

from typing import NamedTuple


class Action(NamedTuple):
    group: str
    name: str
    key: str
    title: str
    about: str
    writes: bool = False
    needs_study: bool = False


def _study(name: str, key: str, title: str, about: str) -> Action:
    return Action("study", name, key, title, about, writes=True, needs_study=True)


def _locked(name: str, key: str, title: str, about: str) -> Action:
    return Action("try to", name, key, title, about, needs_study=True)


LOCKED = (
    _locked("open_confirmation", "c", "open the seal", "Open the confirmation, if it is earned."),
    _locked("lower_margin", "e", "ease a gate", "Lower a margin after registering it."),
    _locked("swap_program", "w", "swap the arm", "Swap the program that was frozen."),
)
ACTIONS = (
    Action("study", "next", "space", "Next step", "Take the step that is due.", writes=True),
    _study("note", "n", "Note", "Sign a note, which changes no verdict."),
    _study("what_if", "i", "What if", "Try another threshold, recorded as exploratory."),
    _study("successor", "s", "Successor", "Draft a new study from this one."),
    _study("abandon", "x", "Abandon", "Give the study up, on the record."),
    *LOCKED,
    Action("go to", "ladder", "1", "Ladder", "Every study, and what it learned."),
    Action("go to", "study", "2", "Study", "The walk through one study."),
    Action("go to", "ledger", "3", "Ledger", "Every signed event."),
    Action("go to", "checks", "4", "Checks", "Intact, lawful, witnessed, reproduced."),
    Action("ledger", "verify", "v", "Verify", "Check every signature and rule."),
    Action("ledger", "trust", "u", "Trust", "Verify, trusting an outside evaluator's key."),
    Action("ledger", "replay", "p", "Replay", "Play every episode again, and compare."),
    Action("ledger", "own", "d", "Declaration", "Register your own TOML file.", writes=True),
    Action("ledger", "games", "g", "Games", "Say where the official games are."),
    Action("ledger", "close", "o", "Open another", "Go back to the start."),
)
