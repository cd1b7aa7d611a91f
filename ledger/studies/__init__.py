"""The service, which holds every operation on a study, and the interface of a kind of study."""

import lazy_loader

# Exports the names in __init__.pyi, and imports each one's module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
