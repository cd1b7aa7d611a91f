from .files import expanded, read_text
from .home import Home
from .reader import Reader, open_source
from .writer import Writer

__all__ = ["Home", "Reader", "Writer", "expanded", "open_source", "read_text"]
