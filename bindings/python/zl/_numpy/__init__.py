"""NumPy's functions for device arrays. Importing a module here enters its functions in the table that
`Array.__array_function__` reads. They are written in terms of operators and of one another."""

from . import elements, fft, joining, makers, picking, products, shapes, statistics

__all__ = ["elements", "fft", "joining", "makers", "picking", "products", "shapes", "statistics"]
