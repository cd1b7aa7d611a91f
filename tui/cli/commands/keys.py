from pathlib import Path

import click

from ledger.store import PASSPHRASE_VARIABLE, Home, Writer, add_key, held_keys
from ledger.views.verdict import verdict
from tui.cli.options import PATH, existing, json_option, ledger_option
from tui.cli.output import print_json, say
from tui.cli.verdicts import print_briefly


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def key(ctx: click.Context, as_json: bool) -> None:
    """Show this machine's public keys, and the folder that holds their private halves.

    \b
    Example:
      relic-ledger key
    """
    if ctx.invoked_subcommand:
        return
    home = Home()
    keys = held_keys(home)
    if as_json:
        print_json({"home": home.folder, "keys": keys})
        return
    say(f"Keys and pins are in {home.folder}. Back it up, and share only what is printed here.")
    for held in keys:
        say()
        say(f"{held.role} ({held.file.name})", bold=True, wrap=False)
        say(held.key, indent=2, wrap=False)
        say(held.openssh, indent=2, wrap=False)


@key.command()
@click.argument("file", type=PATH)
@ledger_option
@json_option
def add(file: Path, path: Path, as_json: bool) -> None:
    """Join an OpenSSH Ed25519 key to a ledger, by an event that one of its keys signs.

    A private key signs from then on; it is copied as it is, with any passphrase still on it.
    A public key lets whoever holds its private half sign.

    \b
    Example, after `ssh-keygen -t ed25519 -f context-key`:
      relic-ledger key add context-key
    """
    writer = Writer(existing(path))
    writer.require_sound()
    before = writer.state.size
    new = add_key(writer, file)
    joined = writer.state.size if writer.state.size > before else None
    if as_json:
        held = new.private is not None
        print_json({"key": new.key, "seq": joined, "held": held, "protected": new.protected})
        return
    say(f"The key {new.key} " + (f"joined, by event {joined}." if joined else "had joined before."))
    if new.private is None:
        say("Whoever holds its private half can now write to this ledger.")
    else:
        say(f"A copy of {file} is in {writer.home.folder / 'keys'}, and signs from now on.")
    if new.protected:
        say(f"Each command that writes asks for its passphrase, or reads {PASSPHRASE_VARIABLE}.")


@click.command("admit-gap")
@click.option("--why", required=True, help="How the events were lost, which stays on record.")
@ledger_option
@json_option
def admit_gap(why: str, path: Path, as_json: bool) -> None:
    """Go on from a ledger that has lost events for good. If a newer copy exists, use that instead.

    This abandons every unfinished study, and shows in every later audit. It cannot be undone.

    \b
    Example, after an old backup was restored:
      relic-ledger admit-gap --why "The disk failed; restored Monday's backup."
    """
    writer = Writer(existing(path))
    writer.admit_gap(why)
    gap = writer.state.gaps[-1]
    studies = writer.state.studies.values()
    abandoned = [verdict(study) for study in studies if study.abandoned is gap]
    if as_json:
        print_json({"seq": gap.seq, "remarks": writer.remarks, "studies": abandoned})
        return
    for remark in writer.remarks:
        say(remark)
    print_briefly(abandoned)
