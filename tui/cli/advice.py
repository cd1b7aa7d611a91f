"""What to do next with a study, as a command that works as printed."""

from pathlib import Path

from ledger.rules import Study
from ledger.store import Reader
from ledger.trust import instructions
from ledger.wording import command_line
from tui.cli.options import open_ledger
from tui.cli.output import say


def print_next(record: Reader, path: Path, study: Study) -> None:
    if waiting := instructions(record, study):
        say()
        for sentence, command in waiting:
            say(sentence)
            say(command, indent=2, wrap=False)
        return
    kind = open_ledger(path, reader=record).kind(study.declaration)
    if step := kind.next_step(study):
        say()
        say(f"Next for {study.name}: {step.words}.")
        say(command_line(path, *kind.command(study, step)), indent=2, wrap=False)
