import shlex
from pathlib import Path
from typing import Any

import click

from ledger.errors import BadInput, LedgerError
from ledger.format import encode, parse_note
from ledger.store import Home, Writer
from ledger.trust import catch_up
from ledger.trust.evaluator import (
    NoCopy,
    Remote,
    Reply,
    ask_key,
    evaluator_key,
    file_to_send,
    memory,
    remotes,
    reply_to,
)
from ledger.trust.evaluator import keep as keep_value
from ledger.trust.evaluator import receive as receive_answer
from ledger.wording import command_line
from relic_engine.studies import SEQUESTERED_ARMS
from tui.cli.options import PATH, json_option, ledger_option, open_writer, timeout_option
from tui.cli.output import print_json, say, table


@click.command()
@click.argument("request", type=click.File("rb"), default="-")
@click.option("--json", is_flag=True, expose_value=False, help="The reply is JSON in any case.")
def evaluate(request: Any) -> None:
    """Act as the evaluator: read one request, from stdin or a file, and answer on stdout.

    It serves the ledgers that `relic-ledger evaluator enrol` has named, and no others.

    \b
    Example:
      echo '{"ask": "key"}' | relic-ledger evaluate
    """
    if request.isatty():
        raise click.UsageError("Give a request: relic-ledger evaluate < REQUEST > ANSWER")
    try:
        reply = reply_to(request, Home(), SEQUESTERED_ARMS)
    except LedgerError as error:
        # The author may see nothing of this run but its stdout.
        resend = isinstance(error, NoCopy)
        click.echo(encode(Reply(refused=str(error), resend=resend)))
        raise
    click.echo(encode(reply))


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def evaluator(ctx: click.Context, as_json: bool) -> None:
    """Set up an outside evaluator, or pass files to and from one. Alone, this lists yours.

    An author uses add, remove, send and receive. An evaluator's operator uses key, enrol, ledgers
    and keep, and answers with `relic-ledger evaluate`.

    \b
    Example:
      relic-ledger evaluator
    """
    if ctx.invoked_subcommand:
        return
    found = remotes.every(Home())
    if as_json:
        print_json({"evaluators": found})
    elif found:
        rows = [(each.name, each.key, shlex.join(each.command) or "passed files") for each in found]
        table(["Name", "Key", "Reached by"], rows, indent=0)
    else:
        say("No outside evaluator is set up. See: relic-ledger evaluator add --help")


@evaluator.command(short_help="Set up an evaluator, reached by a command or by passed files.")
@click.argument("name")
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--key", metavar="KEY", help="Its key. Without this, the command is asked for it.")
@timeout_option(remotes.DEFAULT_TIMEOUT)
@ledger_option
@json_option
def add(
    name: str, command: tuple[str, ...], key: str | None, timeout: float, path: Path, as_json: bool
) -> None:
    """Set up an evaluator on this machine, and say how its operator enrols your ledger.

    The command is run without a shell. With --key and no command, requests and answers are passed
    as files. The ledger is made if it is missing, as it is enrolled by its id.

    \b
    Examples:
      relic-ledger evaluator add lab -- ssh lab.example.org relic-ledger evaluate
      relic-ledger evaluator add lab --key KEY
    """
    if not (command or key):
        raise click.UsageError("Give the command that reaches it after --, or its --key, or both.")
    key = remotes.parse_key(key or ask_key(command, timeout))
    remotes.add(Home(), Remote(name, key, command, timeout))
    writer = Writer.create_if_missing(path)
    writer.require_sound()
    if as_json:
        print_json({"name": name, "key": key, "ledger": writer.chain.ledger_id})
        return
    say(f"Set up the evaluator {name}, with the key {key}.")
    say(f"Ask its operator to enrol {path}:")
    say(f"relic-ledger evaluator enrol {writer.chain.ledger_id} YOUR_NAME", indent=2, wrap=False)
    say("Then register a study with it:")
    say(command_line(writer.path, "register", "STUDY", "--evaluator", name), indent=2, wrap=False)


@evaluator.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Forget an evaluator. Its studies wait until it is set up again.

    \b
    Example:
      relic-ledger evaluator remove lab
    """
    remotes.remove(Home(), name)
    _report({"removed": name}, f"Removed the evaluator {name}.", as_json)


@evaluator.command(short_help="Ask again, or write the request file to pass on.")
@click.argument("study", required=False)
@ledger_option
@json_option
def send(study: str | None, path: Path, as_json: bool) -> None:
    """Ask the evaluator again, or write the request file to pass on, for one study or for all.

    \b
    Example:
      relic-ledger evaluator send b5
    """
    writer = open_writer(path)
    names = [study] if study else _outside_studies(writer)
    for name in names:
        catch_up(writer, name, SEQUESTERED_ARMS)
    _report_waits(writer, path, names, as_json)


@evaluator.command()
@click.argument("answer", type=PATH)
@ledger_option
@json_option
def receive(answer: Path, path: Path, as_json: bool) -> None:
    """Record the answer that came back as a file.

    \b
    Example:
      relic-ledger evaluator receive relic.answer-2.json
    """
    writer = open_writer(path)
    name, new = receive_answer(writer, answer)
    if not as_json:
        say(f"The answer to {name} is on record." if new else "That answer was already on record.")
    studies = writer.state.studies
    names = [n for n in studies if studies[n].evaluator == studies[name].evaluator]
    for each in names:
        catch_up(writer, each, SEQUESTERED_ARMS)
    _report_waits(writer, path, names, as_json)


@evaluator.command("key")
@json_option
def key_(as_json: bool) -> None:
    """Print this machine's evaluator key, for authors and readers.

    \b
    Example:
      relic-ledger evaluator key
    """
    key = evaluator_key(Home())
    _report({"key": key}, key, as_json)


@evaluator.command(short_help="Serve an author's ledger from now on.")
@click.argument("ledger", metavar="LEDGER_ID")
@click.argument("author")
@json_option
def enrol(ledger: str, author: str, as_json: bool) -> None:
    """Serve a ledger from now on. Use one name for each author: their studies are counted by it.

    \b
    Example:
      relic-ledger evaluator enrol LEDGER_ID "Author's name"
    """
    known = memory.enrol(Home(), ledger, author)
    count = sum(each.author == known.author for each in memory.every(Home()))
    said = f"Enrolled. Ledgers of {known.author}: {count}."
    _report({"ledger": known.ledger, "author": known.author, "ledgers": count}, said, as_json)


@evaluator.command(short_help="List the enrolled ledgers, or print the last checkpoint of one.")
@click.argument("ledger", metavar="[LEDGER_ID]", required=False)
@json_option
def ledgers(ledger: str | None, as_json: bool) -> None:
    """List the enrolled ledgers or, with an id, print the last checkpoint that was seen of it.

    A reader who gives that to `verify --checkpoint` learns whether the last events were removed.

    \b
    Example:
      relic-ledger evaluator ledgers
    """
    found = [memory.recall(Home(), memory.parse_id(ledger))] if ledger else memory.every(Home())
    if as_json:
        shown = ("ledger", "author", "sealed", "checkpoint")
        print_json({"ledgers": [{name: getattr(m, name) for name in shown} for m in found]})
    elif ledger:
        if found[0].checkpoint is None:
            raise BadInput("No request has come from that ledger yet.")
        click.echo(found[0].checkpoint.encode(), nl=False)
    else:
        rows = [
            (m.author, m.ledger, m.sealed, parse_note(m.checkpoint).size if m.checkpoint else 0)
            for m in sorted(found, key=lambda known: known.author)
        ]
        table(["Author", "Ledger", "Sealed", "Events seen"], rows, numbers_from=2, indent=0)


@evaluator.command(short_help="Hold a value that a sequestered arm names.")
@click.argument("name")
@click.argument("value", metavar="FILE.json", type=PATH)
@json_option
def keep(name: str, value: Path, as_json: bool) -> None:
    """Hold a value that a sequestered arm names. It is revealed when a confirmation opens.

    \b
    Example:
      relic-ledger evaluator keep reference-prompt prompt.json
    """
    keep_value(Home(), name, value, SEQUESTERED_ARMS)
    _report({"kept": name}, f"The evaluator keeps {name}.", as_json)


def _outside_studies(writer: Writer) -> list[str]:
    keys = {remote.key for remote in remotes.every(writer.home)}
    studies = writer.state.studies.values()
    return [study.name for study in studies if study.evaluator in keys or study.waiting]


def _report(fields: object, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(fields)
    else:
        say(sentence, wrap=False)


def _report_waits(writer: Writer, path: Path, names: list[str], as_json: bool) -> None:
    from tui.cli.advice import print_next

    studies = list(map(writer.state.study, names))
    waiting = [study for study in studies if study.waiting]
    if as_json:
        files = {s.name: file_to_send(writer, s) for s in waiting}
        print_json({"events": writer.state.size, "send": files})
        return
    if not waiting:
        say("Nothing is waiting for the evaluator.")
    for study in studies:
        print_next(writer, path, study)
