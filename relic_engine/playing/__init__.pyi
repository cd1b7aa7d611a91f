from .context import RunContext
from .options import PlayOptions, configured

__all__ = ["PlayOptions", "RunContext", "configured"]
