from .design import Eligible
from .history import Progress
from .state import State, Study

__all__ = ["Eligible", "Progress", "State", "Study"]
