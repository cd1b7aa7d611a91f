from .bodies import KINDS, Body
from .declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration

__all__ = ["ADMISSION", "CONFIRMATION", "HELD_OUT", "KINDS", "Body", "Declaration"]
