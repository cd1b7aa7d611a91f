"""Plays episodes: finds the games, loads users' code, and runs the workers."""

import lazy_loader

# Exports the names in __init__.pyi, and imports each one's module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
