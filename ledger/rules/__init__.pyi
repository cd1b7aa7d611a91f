from .history import Progress
from .state import State, Study

__all__ = ["Progress", "State", "Study"]
