"""The keys on this machine, and joining a new one to a ledger."""

from pathlib import Path

import msgspec

from ledger.errors import BadInput
from ledger.format.bodies import KeyJoined
from ledger.format.events import Draft
from ledger.format.signing import Signer
from ledger.store import openssh
from ledger.store.home import Home
from ledger.store.writer import Writer


class HeldKey(msgspec.Struct, frozen=True):
    role: str
    key: str
    openssh: str
    file: Path


def held_keys(home: Home) -> list[HeldKey]:
    """The public halves of this machine's keys. Makes the author's if there is none yet."""
    home.author()
    folder = home.folder / "keys"
    found = [(p.stem, Signer(home.secret(p.name)).key, p) for p in sorted(folder.glob("*.key"))]
    found += [("author", key, path) for key, path in home.openssh_keys().items()]
    return [HeldKey(role, key, openssh.public_line(key), path) for role, key, path in found]


def add_key(writer: Writer, path: Path) -> openssh.KeyFile:
    """Joins the key in an OpenSSH file, and keeps a copy of the file if that can sign."""
    new = openssh.read_key(path)
    if new.key not in writer.chain.keys:
        # In this order a kill in between leaves the old key signing, and a second try mends it.
        writer.append([Draft(KeyJoined()).carrying(joins=new.key)])
    elif new.private is None or new.key in writer.home.signers():
        raise BadInput(f"The key in {path} has joined {writer.path.name} already.")
    if new.private is not None:
        writer.home.keep_openssh_key(new.key, new.private)
    return new
