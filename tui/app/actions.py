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
    own_only: bool = False
    """Whether it is only for a study that the user runs."""


def _study(name: str, key: str, title: str, about: str) -> Action:
    return Action("study", name, key, title, about, writes=True, needs_study=True)


def _own(name: str, key: str, title: str, about: str) -> Action:
    return _study(name, key, title, about)._replace(own_only=True)


def _locked(name: str, key: str, title: str, about: str) -> Action:
    return Action("try to", name, key, title, about, needs_study=True)


LOCKED = (
    _locked("open_confirmation", "c", "open the seal", "Open the confirmation, if it is earned."),
    _locked("ease_gate", "e", "ease a gate", "Lower a margin after registering it."),
    _locked("swap_arm", "w", "swap an arm", "Swap an arm that was frozen."),
)
ACTIONS = (
    Action("study", "next", "space", "Next step", "Take the step that is due.", writes=True),
    _study("note", "n", "Note", "Sign a note, which changes no verdict."),
    _study("what_if", "i", "What if", "Try another threshold, recorded as exploratory."),
    _study("successor", "s", "Successor", "Draft a new study from this one."),
    _study("abandon", "x", "Abandon", "Give the study up, on the record."),
    _study("retract", "r", "Retract", "Take a claim back. The decision stays, and is marked."),
    _study("deviate", "y", "Deviation", "Sign a departure from the plan, shown with the verdict."),
    _own("save_ids", "b", "Drawn items", "Save the ids of the drawn items to a file."),
    _own("correct", "z", "Correct", "Retract, and record again on the same draw and freeze."),
    *LOCKED,
    Action("go to", "ladder", "1", "Ladder", "Every study, and what it learned."),
    Action("go to", "study", "2", "Study", "The walk through one study."),
    Action("go to", "ledger", "3", "Ledger", "Every signed event."),
    Action("go to", "checks", "4", "Checks", "Intact, lawful, witnessed, reproduced."),
    Action("go to", "find", "slash", "Find a study", "Find a study by its name."),
    Action("ledger", "verify", "v", "Verify", "Check every signature and rule."),
    Action("ledger", "trust", "u", "Trust", "Verify, trusting an outside evaluator's key."),
    Action("ledger", "replay", "p", "Replay", "Play every episode again, and compare."),
    Action("ledger", "add", "a", "Your own study", "Compare two models of yours.", writes=True),
    Action("ledger", "declare", "d", "Declaration", "Register your own TOML file.", writes=True),
    Action("ledger", "games", "g", "Games", "Say where the official games are."),
    Action("ledger", "close", "o", "Open another", "Go back to the start."),
)
