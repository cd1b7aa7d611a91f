from .client import evaluator_key, file_to_send, receive
from .messages import Reply
from .remotes import Remote
from .server import NoCopy, keep, reply_to
from .transport import ask_key

__all__ = [
    "NoCopy",
    "Remote",
    "Reply",
    "ask_key",
    "evaluator_key",
    "file_to_send",
    "keep",
    "receive",
    "reply_to",
]
