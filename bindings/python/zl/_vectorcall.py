"""Lets an object be called as cheaply as a function.

To call an instance of a Python class, CPython puts the keywords in a dict and takes them out again, at a
third of the cost of a launch. functools.partial skips that, by the vectorcall protocol, but a class statement
does not always hand the protocol down. CPython's own PyType_FromSpecWithBases can ask for it.
"""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any, TypeVar

T = TypeVar("T")

_HAVE_VECTORCALL = 1 << 11
_NAME = b"zl.Kernel"  # Python 3.10 keeps the pointer.


class _TypeSpec(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("basicsize", ctypes.c_int),
        ("itemsize", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.c_void_p),
    )


def partial_subclass(base: type[T]) -> Any:
    """Gives a subclass of `base` and of functools.partial, whose calls are partial's."""
    members = {
        "__call__": functools.partial.__call__,
        # Partial's attributes are not on offer, but must work: `inspect` reads those of any partial.
        "__dir__": lambda self: set(object.__dir__(self)) - {"args", "func", "keywords"},
        "__get__": lambda self, *_: self,  # From Python 3.14 on, a partial in a class would bind as a method.
    }
    plain = type(base.__name__, (base, functools.partial), members)
    if sys.implementation.name != "cpython":
        return plain
    no_slots = (ctypes.c_void_p * 2)()
    spec = _TypeSpec(_NAME, flags=_HAVE_VECTORCALL, slots=ctypes.addressof(no_slots))
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_TypeSpec), ctypes.py_object)
    made = make(("PyType_FromSpecWithBases", ctypes.pythonapi))(spec, (plain,))
    made.__doc__ = base.__doc__
    return made
