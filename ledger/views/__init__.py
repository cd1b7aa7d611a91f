"""Plain values for display: verdicts with their context, event summaries, and the audit."""

import lazy_loader

# Exports the names in __init__.pyi, and imports each one's module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
