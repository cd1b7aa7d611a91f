"""The command line. Each command's module is imported only when that command is wanted."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from ledger.errors import LedgerError, Waiting
from tui.text import prose

SECTIONS = {
    "Start here": {
        "demo": ("demo", "Run RELIC's three studies, then verify and replay them."),
        "tui": ("tui", "Open the terminal UI, as relic-ledger alone does."),
    },
    "Run a study": {
        "new": ("new", "Write a commented declaration to edit."),
        "rehearse": ("rehearse", "Estimate a study's chances over many draws."),
        "register": ("register", "Register a declaration, and seal its partitions."),
        "step": ("steps", "Take a study's next step."),
        "run": ("steps", "Take all of a study's remaining steps."),
        "freeze": ("freeze", "Sign the models' hashes before any test item is drawn."),
        "open": ("steps", "Open a partition, and print the items drawn."),
        "record": ("record", "Record results that come from outside."),
        "note": ("steps", "Add a note, which changes no verdict."),
        "abandon": ("steps", "Give a study up, on the record."),
    },
    "When something changes": {
        "locate": ("amend", "Say where frozen files are now."),
        "deviate": ("amend", "Sign a deviation from the freeze or the plan."),
        "retract": ("amend", "Take back a decided study's claim."),
        "correct": ("amend", "Record results again, on the same draw and freeze."),
    },
    "Read": {
        "status": ("status", "Show where each study stands."),
        "log": ("log", "List the events."),
        "show": ("log", "Show one event in full."),
        "sql": ("sql", "Query the verified events."),
        "report": ("report", "Write one page for a reviewer."),
    },
    "Check and share": {
        "verify": ("verify", "Audit a ledger or an archive."),
        "replay": ("replay", "Derive every result afresh, and compare the bytes."),
        "attach": ("amend", "Put small frozen files in the ledger."),
        "extract": ("amend", "Write a study's attached files into a folder."),
        "export": ("archives", "Write the ledger as an archive."),
        "import": ("archives", "Make a ledger from an archive."),
        "checkpoint": ("checkpoint", "Print a signed hash of the history, to publish."),
        "prove": ("checkpoint", "Prove one event, or that one history extends another."),
    },
    "Keys and witnesses": {
        "key": ("keys", "Show this machine's keys, or join a new one to a ledger."),
        "admit-gap": ("keys", "Go on from a ledger that has lost events."),
        "evaluator": ("evaluator", "Set up an outside evaluator, or pass files to and from one."),
        "evaluate": ("evaluator", "Act as the evaluator: answer one request."),
        "timestamp": ("timestamp", "Have an RFC 3161 authority date the key events."),
    },
    "Games": {
        "data": ("data", "Show the games that are found, or download the official ones."),
        "play": ("play", "Play one game, by hand or through a pipe."),
    },
}
_COMMANDS = {name: found for section in SECTIONS.values() for name, found in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, summary = _COMMANDS[cmd_name]
        found = vars(import_module(f"tui.cli.commands.{module}")).values()
        command = next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)
        command.short_help = summary
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=_COMMANDS, ctx=ctx)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # As for SIGPIPE. Click would say 1, which means that a check failed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), said) for name, (_, said) in section.items()])


@click.group(
    "relic-ledger",
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 fine, 1 a check failed, 2 bad input, 3 refused by the protocol.",
)
@click.version_option(package_name="relic-ledger", message="%(prog)s %(version)s")
@click.pass_context
def group(ctx: click.Context) -> None:
    """A signed, append-only ledger for preregistered studies.

    Options follow the command. `relic-ledger COMMAND --help` shows them, with an example.
    """
    if ctx.invoked_subcommand is None:
        command = group.get_command(ctx, "tui")
        assert command is not None
        with command.make_context("tui", [], parent=ctx) as inner:
            command.invoke(inner)


def run(arguments: list[str] | None = None) -> int:
    """Runs one command line, and returns its exit status."""
    try:
        status = group.main(arguments, "relic-ledger", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _comprose("Stopped. Whatever was reported as done is on record.", 130)
    except Waiting as wait:
        click.echo(click.style("Waiting: ", fg="yellow", bold=True) + prose(wait), err=True)
        return wait.exit_status
    except LedgerError as error:
        return _comprose(error, error.exit_status)
    except OSError as error:
        return _comprose(f"{error.filename}: {error.strerror}." if error.filename else error, 2)
    return status if isinstance(status, int) else 0


def main() -> None:
    _prepare_streams()
    # Events, episodes and games hold few cycles, and looking for some at Python's usual pace, and
    # once more at exit, adds a quarter to `status` and two fifths to `replay`.
    gc.set_threshold(400_000, 5, 20)
    status = run()
    gc.freeze()
    sys.exit(status)


def _prepare_streams() -> None:
    """Makes printing safe where a stream is closed, or its encoding lacks a character."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)


def _comprose(message: object, status: int) -> int:
    label = {1: "Failed: ", 2: "Error: ", 3: "Refused: "}.get(status, "")
    click.echo(click.style(label, fg="red", bold=True) + prose(message), err=True)
    return status
