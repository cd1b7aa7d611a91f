"""What to do next with a study, as a command that works as printed."""

from pathlib import Path

from ledger.rules.state import Study
from ledger.store.reader import Reader
from ledger.trust.evaluator.waits import instructions
from ledger.wording import command_line
from relic_engine.studies.parts import needs_own_code
from relic_engine.studies.runner import next_step
from tui.cli.output import say


def print_next(record: Reader, path: Path, study: Study) -> None:
    if waiting := instructions(record, study):
        say()
        for sentence, command in waiting:
            say(sentence)
            say(command, indent=2, wrap=False)
        return
    step = next_step(study)
    if step is None:
        return
    declaration, words = study.declaration, ["run", study.name]
    if not declaration.runner and step.action == "freeze":
        bound = [arm for arm in declaration.arms if not declaration.arms[arm].sequestered]
        words = ["freeze", study.name, *(f"{n}=PATH" for n in (*bound, *declaration.instruments))]
    elif not declaration.runner and step.action == "open":
        words = ["open", study.name, step.subject]
    elif step.action == "record":
        words = ["record", study.name, "RESULTS.csv"]
    elif needs_own_code(study):
        words += ["--code", "FILE.py"]
    say()
    say(f"Next for {study.name}: {step.words}.")
    say(command_line(path, *words), indent=2, wrap=False)
