"""The studies that ship with the product, each a commented TOML file."""

from pathlib import Path

from ledger.errors import BadInput
from ledger.format.declaration import Declaration
from ledger.rules.declarations import hint
from ledger.toml import read_declaration

LADDER = ("b5", "b5.1", "b5.2")
STRONGER = ("new-primitive", "new-state", "no-commands")
"""Our own successors to B5.2. Each removes one more support; the RELIC studies ran none of them."""


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def find_declaration(name: str) -> Path:
    """The file of a shipped study, or the user's own."""
    if name.lower() in shipped():
        return shipped()[name.lower()]
    if not Path(name).is_file():
        raise BadInput(f"{name!r} is neither a file nor a shipped study. {hint(name, shipped())}")
    return Path(name)


def load_declaration(name: str) -> Declaration:
    return read_declaration(find_declaration(name))
