"""Checkpoints that were published, and whether a ledger still agrees with them."""

import re
from contextlib import suppress
from pathlib import Path

from ledger.errors import BadInput
from ledger.format.chain import Chain
from ledger.format.checkpoint import Checkpoint, parse_note

MAX_FILE_BYTES = 1 << 20

# Papers and mail rewrap, indent and quote. Each part has a fixed length, so spaces can all go.
_LAYOUT = re.compile(r"[\s>]|\\n")
_SQUEEZED = re.compile(
    r"(relic-ledger/[0-9a-f]{64})([1-9][0-9]{0,15})([A-Za-z0-9+/]{43}=)"
    r"(?:[-\N{EN DASH}\N{EM DASH}]{0,3}|\\u2014)\1([A-Za-z0-9+/]{91}=)"
)


def read_checkpoints(path: Path) -> list[Checkpoint]:
    """Every checkpoint that is pasted into a text file."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of 1 MiB for a checkpoint.")
    # Whatever surrounds a checkpoint may be in any state, and its own bytes are checked.
    pasted = _SQUEEZED.findall(_LAYOUT.sub("", data.decode(errors="replace")))
    with suppress(BadInput):
        if pasted:
            return [
                parse_note(f"{origin}\n{size}\n{root}\n\n— {origin} {signature}\n")
                for origin, size, root, signature in pasted
            ]
    raise BadInput(
        f"{path} holds no whole checkpoint. It should be UTF-8 text with all the lines that"
        " `relic-ledger checkpoint` printed, the signature included."
    )


def read_checkpoint(path: Path) -> Checkpoint:
    first, *others = read_checkpoints(path)
    if set(others) - {first}:
        raise BadInput(f"{path} holds several checkpoints, and this takes one.")
    return first


def disagreement(chain: Chain, published: Checkpoint) -> str | None:
    """A clause that says why the chain does not extend the checkpoint, unless it does."""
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
