from .differences import Differs
from .sequestered import SEQUESTERED_ARMS
from .transcripts import transcript_of

__all__ = ["SEQUESTERED_ARMS", "Differs", "transcript_of"]
