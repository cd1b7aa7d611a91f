from .attachment import connecting_ahead
from .files import expanded, read_text, replacing
from .home import Home
from .keys import add_key, held_keys
from .openssh import PASSPHRASE_VARIABLE
from .reader import Reader, open_source
from .writer import Writer

__all__ = [
    "PASSPHRASE_VARIABLE",
    "Home",
    "Reader",
    "Writer",
    "add_key",
    "connecting_ahead",
    "expanded",
    "held_keys",
    "open_source",
    "read_text",
    "replacing",
]
