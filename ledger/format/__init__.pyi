from .bodies import KINDS, Body, Registered, study_of
from .canonical import encode
from .checkpoint import parse_note
from .declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration

__all__ = [
    "ADMISSION",
    "CONFIRMATION",
    "HELD_OUT",
    "KINDS",
    "Body",
    "Declaration",
    "Registered",
    "encode",
    "parse_note",
    "study_of",
]
