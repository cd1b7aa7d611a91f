"""Checkpoints that were published, and whether a ledger still agrees with them."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from ledger.errors import BadInput
from ledger.format import events
from ledger.format.chain import Chain
from ledger.format.checkpoint import Checkpoint, parse_note
from ledger.store.archive import GZIP_MAGIC
from ledger.wording import command_line, counted

MAX_FILE_BYTES = 1 << 20

# Papers and mail rewrap, hyphenate and quote. Each part of a checkpoint has a fixed length, so it
# can be read from the text with everything but the base64 alphabet removed.
_BASE64 = "[A-Za-z0-9+/]"
_LAYOUT = re.compile(r"\\n|\\u2014|[^A-Za-z0-9+/=]")
_PART = re.compile(
    rf"""relicledger/(?P<ledger>[0-9a-f]{{64}})
        (?: (?P<size>[1-9][0-9]{{0,15}}) (?P<root>{_BASE64}{{43}}=)
          | (?P<signature>{_BASE64}{{91}}=)
          | (?P<verifier_key>\+[0-9a-f]{{8}}\+) )
      | (?:relic)?ledger/(?: [0-9a-f]{{64}}[0-9]                        # a damaged part
                           | [0-9a-f]{{16}}(?:(?!relicledger/){_BASE64}){{0,200}}=
                           | (?P<name>[0-9a-f]{{64}})
                           | [0-9a-f]{{4}} )""",
    re.VERBOSE,
)
_WHOLE = "Give all the lines that `relic-ledger checkpoint` printed, the signature included."


def read_checkpoints(path: Path) -> list[Checkpoint]:
    """Returns every checkpoint pasted into a text file, once for each of the ledger's signatures.

    Cosignatures by other parties are skipped. A damaged checkpoint raises `BadInput`, since
    skipping it would leave the events that it covers unchecked. A ledger's name counts as what is
    left of one, unless it is whole and stands within a line, as in a sentence.
    """
    lines = [_LAYOUT.sub("", line) for line in _read(path).split("\n")]
    line_starts = list(accumulate(map(len, lines), initial=0))

    def line_of(part: re.Match[str]) -> int:
        return bisect_right(line_starts, part.start())

    def damaged(part: re.Match[str]) -> BadInput:
        place = f"line {line_of(part)} of {path}"
        return BadInput(f"The checkpoint at {place} is damaged or cut. {_WHOLE}")

    signatures: dict[re.Match[str], list[Checkpoint]] = {}
    body = None
    for part in _PART.finditer("".join(lines)):
        if part["root"]:
            body = part
            signatures[body] = []
        elif body and part["signature"] and part["ledger"] == body["ledger"]:
            origin = f"relic-ledger/{body['ledger']}"
            note = f"{origin}\n{body['size']}\n{body['root']}\n\n— {origin} {part['signature']}\n"
            try:
                signed = parse_note(note)
            except BadInput:
                raise damaged(body) from None
            if any(one.key_hint == signed.key_hint and one != signed for one in signatures[body]):
                raise damaged(part)  # It signs another checkpoint, whose first line is lost.
            signatures[body].append(signed)
        elif part["name"] and part.start() > line_starts[line_of(part) - 1]:
            continue
        elif not part["verifier_key"]:
            raise damaged(body if body and not signatures[body] else part)
    for body, found in signatures.items():
        if not found:
            raise damaged(body)
    if not signatures:
        raise BadInput(f"{path} holds no checkpoint. {_WHOLE}")
    return [each for found in signatures.values() for each in found]


def _read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if events.PREFIX in data[:32] or data.startswith(GZIP_MAGIC) or data[8:12] == b"DUCK":
        raise BadInput(
            f"{path} is a ledger or an archive, which cannot vouch for itself. Give the checkpoint"
            " that its author published. For an earlier copy that you kept,"
            f" `{command_line(path, 'checkpoint')}` prints one."
        )
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of 1 MiB for a checkpoint.")
    # NFKC undoes the ligatures of text that was copied from a PDF.
    return unicodedata.normalize("NFKC", data.decode(errors="replace"))


def read_checkpoint(path: Path) -> Checkpoint:
    first, *others = read_checkpoints(path)
    if set(others) - {first}:
        raise BadInput(f"{path} holds several checkpoints, and this takes one.")
    return first


def without_unknown_signers(chain: Chain, published: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Drops signatures by unknown keys, as C2SP asks, where a known key signed the same text."""
    known = dict.fromkeys(each for each in published if any(map(each.names_signer, chain.keys)))
    signed = {each.text for each in known}
    return [*known, *(each for each in published if each.text not in signed)]


def refuse_miscopied(chain: Chain, published: Checkpoint) -> None:
    """A checkpoint that fails under the key that it names is no evidence against the ledger."""
    if any(map(published.names_signer, chain.keys)) and signer_of(chain, published) is None:
        raise BadInput(
            f"The checkpoint that reads as {counted(published.size, 'event')} is damaged: its own"
            f" signature does not hold. {_WHOLE}"
        )


def disagreement(chain: Chain, published: Checkpoint) -> str | None:
    """Returns why the chain does not extend the checkpoint, or None if it does."""
    if not chain.size or published.ledger_id != chain.ledger_id:
        return "it is another ledger"
    if published.size > chain.size:
        return f"it ends at event {chain.size}, short of event {published.size}"
    if chain.tree.subtree(0, published.size) != published.root:
        return f"its first {published.size} events are not the same"
    if signer_of(chain, published) is None:
        return "the checkpoint is signed by none of its keys"
    return None


def signer_of(chain: Chain, published: Checkpoint) -> str | None:
    return next(filter(published.signed_by, chain.keys), None)
