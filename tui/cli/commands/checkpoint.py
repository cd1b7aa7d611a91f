from pathlib import Path

import click

from ledger.format import Registered, study_of
from ledger.trust import (
    Proven,
    check_proof,
    prove_event,
    prove_growth,
    read_checkpoint,
    read_proof,
    signer_of,
)
from ledger.views import summary
from tui.cli.options import PATH, json_option, ledger_option, open_record
from tui.cli.output import print_json, say


@click.command()
@ledger_option
@json_option
def checkpoint(path: Path, as_json: bool) -> None:
    """Print a signed hash of the ledger's history, to paste into a paper or a registry.

    With it, anyone can check that no event so far has changed, using `verify --checkpoint`.

    \b
    Example:
      relic-ledger checkpoint --ledger relic-demo.duckdb
    """
    chain = open_record(path).chain
    newest = chain.checkpoint
    assert newest is not None
    if not as_json:
        # Bytes, as the signature is of UTF-8 and bare line feeds whatever the terminal's habits.
        click.echo(newest.note.encode(), nl=False)
        return
    print_json(
        {
            "ledger": newest.ledger_id,
            "events": newest.size,
            "checkpoint": newest.note,
            "verifier_key": newest.verifier_key(signer_of(chain, newest) or ""),
        }
    )


@click.command()
@click.argument("subject", metavar="[STUDY|SEQ]", required=False)
@click.option(
    "--checkpoint",
    "note",
    type=PATH,
    metavar="FILE",
    help="The published checkpoint to prove against.",
)
@click.option("--check", "file", type=PATH, metavar="PROOF", help="Check a proof, with no ledger.")
@ledger_option
@json_option
def prove(
    subject: str | None, note: Path | None, file: Path | None, path: Path, as_json: bool
) -> None:
    """Prove one event, or that one history extends another, without showing the rest.

    With a study it proves the registration, and with a number that event. With --checkpoint alone
    it proves that the ledger extends that checkpoint. The proof is printed as JSON.

    \b
    Example:
      relic-ledger prove b5.2 --ledger relic-demo.duckdb
    """
    published = read_checkpoint(note) if note else None
    if file and subject:
        raise click.UsageError("--check takes a proof, and no study or event.")
    if file:
        proof = read_proof(file)
        _report(check_proof(proof, published), proof.key, published is not None, as_json)
    elif subject:
        record = open_record(path)
        numbered = subject.isdecimal() and subject not in record.state.studies and len(subject) < 20
        seq = int(subject) if numbered else record.state.study(subject).registered.seq
        print_json(prove_event(record, seq, published))
    elif published:
        print_json(prove_growth(open_record(path), published))
    else:
        raise click.UsageError("Name a study or an event, a --checkpoint, or a proof to --check.")


def _report(proven: Proven, key: str, compared: bool, as_json: bool) -> None:
    newest, event, earlier = proven
    same_key = earlier.signed_by(key) if earlier else None
    if as_json:
        print_json(
            {
                "ledger": newest.ledger_id,
                "events": newest.size,
                "key": key,
                "compared_with_checkpoint": compared,
                "event": event,
                "extends": earlier and earlier.size,
                "same_key": same_key,
            }
        )
        return
    history = f"The history of {newest.size} events that key {key[:12]} signed"
    if event:
        body = event.body
        about = " ".join(filter(None, [study_of(body), body.kind]))
        say(f"{history} holds, as event {event.envelope.seq}: {about}, {summary(body)}.")
        if isinstance(body, Registered):
            say("With --json, this prints the whole declaration.")
    if earlier:
        say(f"{history} extends the one of {earlier.size}.")
        if not same_key:
            say(
                "Another key signed the earlier one. Only the ledger can show that this one joined."
            )
    if not compared:
        say("The proof brought its own checkpoint. Hold it to a published one with --checkpoint.")
