"""The disk cache of compiled kernels. ZL_CACHE_DIR moves it or turns it off, and ZL_CACHE_SIZE limits it."""

from ._cache import Info, Progress, clear, describe, fill

__all__ = ["Info", "Progress", "clear", "describe", "fill"]

Info.__module__ = Progress.__module__ = __name__  # Pickles then name no private module.
