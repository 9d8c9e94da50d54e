"""Keeps alive what a graph's instance uses, until its last replay is over."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import raw
from ._handles import Owner, call, callback, keep_for_good

_outlasting: dict[int, list[object]] = {}  # By ticket, what only queued work still uses.
# By ticket, then as `Kept.things`, the pools' memory. It is here from the start, since the collector of
# cycles would finalize it even if `_outlasting` then took it.
_pooled: dict[int, dict[int, list[object]]] = {}
_tickets = itertools.count(1)
_marking = threading.RLock()


# The interpreter may clear this module's names before it destroys the last instances.
def _forget(ticket: int, tables: Any = (_outlasting, _pooled), in_callback: Any = callback) -> None:
    with in_callback():
        for table in tables:
            table.pop(ticket, None)


_forget_function = raw.zl_host_function(_forget)
keep_for_good(_forget_function)


class Kept:
    """What an instance uses. The instance holds it, so that a cycle through it can be collected. It passes to
    a table only at the end, and libzl says when the queued work no longer needs it there."""

    _outlasting, _owner_type = _outlasting, Owner

    def __init__(self, things: list[object]) -> None:
        self.ticket = next(_tickets)
        self.things = {0: things}  # The graph's, and by id those of nodes that were set.

    @contextlib.contextmanager
    def marking(self, graph: Owner) -> Iterator[None]:
        """The instance that copies the graph in the `with` block gets the ticket."""
        with _marking:
            call(raw.zl_graph_keep, graph, self.ticket, _forget_function)
            try:
                self.set(0, self.things[0])
                yield
            finally:
                raw.zl_graph_drop(graph, self.ticket)

    def set(self, node: int, things: list[object]) -> None:
        self.things[node] = things
        pooled: list[object] = [thing for thing in things if isinstance(thing, Owner) and not thing.waits]
        _pooled.setdefault(self.ticket, {})[node] = pooled

    def outlast_work(self) -> None:
        """Comes before the instance gives up the ticket."""
        self._outlasting[self.ticket] = [
            thing for things in self.things.values() for thing in things if not self.waits(thing)
        ]

    def take_back(self) -> None:
        """Undoes `outlast_work`."""
        self._outlasting.pop(self.ticket, None)

    def waits(self, thing: object) -> bool:
        """Such a thing is safe to drop at once. Dropped later, it would wait inside some unrelated call."""
        return isinstance(thing, self._owner_type) and thing.waits


def free_instance(address: int, kept: list[Kept], free: Callable[..., object] = raw.zl_instance_free) -> None:
    """`kept` has one item, which an update replaces."""
    kept[0].outlast_work()
    free(address)
