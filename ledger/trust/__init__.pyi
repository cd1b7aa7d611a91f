from .owed import what_to_send
from .verifier import Trust

__all__ = ["Trust", "what_to_send"]
