"""Graphs of commands, which are checked once and replayed many times."""

from __future__ import annotations

import contextlib
import ctypes
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import raw
from ._array import Array
from ._convert import Dimensions, Names, byte_count, expect, sized
from ._device import Device, finish_with
from ._handles import Owner, Resource, call, create, fetch
from ._kernel import Kernel
from ._replay import Kept, free_instance
from ._stream import Event, Stream, given_or_implied, kept_by_captures
from ._view import array_shape, device_dtype

_KINDS = Names("kind", "ZL_COMMAND_")


@dataclass(frozen=True)
class Node:
    """A command in a graph, from one of `Graph`'s methods."""

    graph: Graph
    _address: int
    _id: int

    @property
    def _handle(self) -> int:
        _ = self.graph._handle
        if self._id in self.graph._removed:
            raise ValueError("this Node was removed")
        return self._address

    @property
    def _info(self) -> Any:
        return raw.zl_node_describe(self._handle).contents

    @property
    def kind(self) -> str:
        """Such as "kernel", "copy", "fill", "call" or "graph"."""
        return str(_KINDS.name(self._info.command.contents.kind))

    @property
    def dependencies(self) -> list[Node]:
        return [self.graph._node(each) for each in self._info.dependencies[: self._info.dependency_count]]

    @property
    def dependents(self) -> list[Node]:
        return [self.graph._node(each) for each in self._info.dependents[: self._info.dependent_count]]


class Graph(Resource):
    """Commands, and the order that they must keep. It keeps alive the arrays and functions that they use."""

    def __init__(self) -> None:
        self._adopt(create(raw.zl_graph_free, raw.zl_graph_create))

    def _adopt(self, owner: Owner) -> None:
        self._owner = owner
        self._kept: dict[int, list[object]] = {}  # What each node uses, by its id.
        self._removed: set[int] = set()
        self._streams: dict[Device, Stream] = {}  # In which the `add` methods capture their one command.

    def close(self) -> None:
        self._kept, self._streams = {}, {}
        super().close()

    def _all_kept(self) -> list[object]:
        return [thing for things in self._kept.values() for thing in things]

    def _node(self, address: int) -> Node:
        return Node(self, address, raw.zl_node_describe(address).contents.id)

    @property
    def nodes(self) -> list[Node]:
        """In the order in which they were added."""
        count = raw.zl_graph_describe(self._handle).contents.node_count
        return [self._node(raw.zl_graph_node(self._handle, index)) for index in range(count)]

    @contextlib.contextmanager
    def capture(self, stream: Stream, *, after: Iterable[Node] = ()) -> Iterator[Stream]:
        """Adds the work that the `with` block puts in the stream, and runs none of it. Operations on arrays
        in the block go into that stream, as do launches that name no other.

        Another stream joins by waiting for an event that was recorded meanwhile, and the first must wait for
        that one's work before the block ends.
        """
        handle, address = expect("capture", stream, Stream)._handle, self.handle
        call(raw.zl_capture_begin, handle, self._handle, *_listed(after))
        kept_by_captures[address] = self._kept
        try:
            with stream._entered():
                yield stream
        except BaseException:
            raw.zl_capture_end(handle, None)
            raise
        else:
            call(raw.zl_capture_end, handle)
        finally:
            del kept_by_captures[address]

    def _capture_one(self, device: Device, after: Iterable[Node], work: Callable[[Stream], object]) -> Node:
        if device not in self._streams:
            self._streams[device] = Stream(device, independent=True)
        info = raw.zl_graph_describe(self._handle).contents
        count, after = info.node_count, list(after)
        with self.capture(self._streams[device], after=after) as stream:
            work(stream)
        if info.node_count == count:  # A copy of no elements.
            return self.add_empty(after=after)
        return self._node(raw.zl_graph_node(self._handle, info.node_count - 1))

    def _add(self, after: Iterable[Node], **fields: object) -> Node:
        command = sized(raw.zl_command, **fields)
        return self._node(fetch(ctypes.c_void_p, raw.zl_graph_add, self._handle, command, *_listed(after)))

    def add_kernel(self, kernel: Kernel, *args: object, after: Iterable[Node] = (), **options: Any) -> Node:
        """Takes the arguments and the options of a launch, but for `stream`."""
        device = expect("add_kernel", kernel, Kernel).device
        return self._capture_one(device, after, lambda stream: kernel(*args, stream=stream, **options))

    def add_copy(self, to: Array | Any, source: Array | ArrayLike, *, after: Iterable[Node] = ()) -> Node:
        """Is `to.set(source)`, which fills if that is a number, or for a NumPy array `source.get(to)`."""
        if isinstance(to, Array):
            return self._capture_one(to.device, after, lambda stream: to.set(source, stream=stream))
        array = expect("add_copy", source, Array)
        return self._capture_one(array.device, after, lambda stream: array.get(to, stream=stream))

    def add_call(
        self,
        function: Callable[[], object],
        *,
        after: Iterable[Node] = (),
        device: Device | str | None = None,
    ) -> Node:
        """As `Stream.call`, at each replay on that device."""
        return self._capture_one(Device(device), after, lambda stream: stream.call(function))

    def add_record(self, event: Event, *, after: Iterable[Node] = ()) -> Node:
        return self._add(after, kind=raw.ZL_COMMAND_RECORD, event=expect("add_record", event, Event).handle)

    def add_after(self, event: Event, *, after: Iterable[Node] = ()) -> Node:
        """Waits for the point that the event marks when the graph is launched."""
        return self._add(after, kind=raw.ZL_COMMAND_AFTER, event=expect("add_after", event, Event).handle)

    def add_graph(self, child: Graph, *, after: Iterable[Node] = ()) -> Node:
        """Runs a copy of the graph as it is now."""
        node = self._add(after, kind=raw.ZL_COMMAND_GRAPH, graph=expect("add_graph", child, Graph).handle)
        self._kept[node._id] = child._all_kept()
        return node

    def _add_choice(
        self, kind: int, condition: Array, bodies: Iterable[Graph], after: Iterable[Node], initial: int | None
    ) -> Node:
        if expect("condition", condition, Array).size != 1 or condition.dtype.str[1:] not in ("i4", "u4"):
            raise TypeError("a condition is an array of one int32 or uint32")
        choices = Graph()
        for body in bodies:
            choices.add_graph(body)
        first = {} if initial is None else {"pattern": int(np.uint32(initial)), "pattern_bytes": 4}
        node = self._add(after, kind=kind, to=condition.data_ptr(), graph=choices.handle, **first)
        self._kept[node._id] = [condition._handle, *choices._all_kept()]
        return node

    def add_if(
        self,
        condition: Array,
        then: Graph,
        otherwise: Graph | None = None,
        *,
        after: Iterable[Node] = (),
        initial: int | None = None,
    ) -> Node:
        """Runs a copy of `then` if the condition is not 0 by then. A launch first sets it to `initial`."""
        bodies = [then] if otherwise is None else [then, otherwise]
        return self._add_choice(raw.ZL_COMMAND_IF, condition, bodies, after, initial)

    def add_while(
        self, condition: Array, body: Graph, *, after: Iterable[Node] = (), initial: int | None = None
    ) -> Node:
        """As `add_if`, but it repeats the body until the condition is 0."""
        return self._add_choice(raw.ZL_COMMAND_WHILE, condition, [body], after, initial)

    def add_switch(
        self, index: Array, bodies: Iterable[Graph], *, after: Iterable[Node] = (), initial: int | None = None
    ) -> Node:
        """As `add_if`, but it runs the body that has this index, if there is one."""
        return self._add_choice(raw.ZL_COMMAND_SWITCH, index, bodies, after, initial)

    def add_allocation(
        self,
        shape: Dimensions,
        dtype: DTypeLike,
        *,
        after: Iterable[Node] = (),
        device: Device | str | None = None,
    ) -> tuple[Node, Array]:
        """Gives an array for the node's descendants, which holds its values until a node frees it."""
        on, shape, dtype = Device(device), array_shape(shape), device_dtype(dtype)
        size = byte_count("an array's size", math.prod(shape) * dtype.itemsize)
        node = self._add(after, kind=raw.ZL_COMMAND_ALLOCATE, bytes=size, device=on.handle)
        address = node._info.command.contents.to
        freeing = sized(raw.zl_command, kind=raw.ZL_COMMAND_FREE, to=address)
        arguments = raw.zl_device_stream(on.handle), freeing, None
        owner = Owner(address, finish_with, raw.zl_stream_submit, arguments, (on, self._handle))
        self._kept[node._id] = [owner]
        return node, Array(owner, on, "device", address, shape, dtype, None)

    def add_free(self, array: Array, *, after: Iterable[Node] = ()) -> Node:
        """Frees an array from `add_allocation`, so that a later one can use its memory."""
        node = self._add(after, kind=raw.ZL_COMMAND_FREE, to=expect("add_free", array, Array).data_ptr())
        self._kept[node._id] = [array._handle]
        return node

    def add_empty(self, *, after: Iterable[Node] = ()) -> Node:
        return self._add(after, kind=raw.ZL_COMMAND_EMPTY)

    def connect(self, first: Node, second: Node) -> None:
        """Makes the second run after the first."""
        call(raw.zl_graph_connect, self._handle, *_listed([first, second])[0])

    def disconnect(self, first: Node, second: Node) -> None:
        call(raw.zl_graph_disconnect, self._handle, *_listed([first, second])[0])

    def remove(self, node: Node) -> None:
        if expect("remove", node, Node).graph is not self:
            raise ValueError("the node is in another graph")
        call(raw.zl_node_remove, node._handle)
        self._removed.add(node._id)
        self._kept.pop(node._id, None)  # Instances and clones have their own references.

    def clone(self) -> Graph:
        made = Graph.__new__(Graph)
        made._adopt(create(raw.zl_graph_free, raw.zl_graph_clone, self._handle))
        for node, copy in zip(self.nodes, made.nodes, strict=True):
            made._kept[copy._id] = list(self._kept.get(node._id, ()))
        return made

    def find(self, original: Node) -> Node | None:
        """In a clone, the copy of one of its original's nodes."""
        address = raw.zl_graph_find(self._handle, expect("find", original, Node)._handle)
        return self._node(address) if address else None

    def instantiate(self, *, free_on_launch: bool = False) -> Instance:
        """Gives a copy that is ready to run, and that later changes to the graph leave alone.

        With `free_on_launch`, a launch frees what the last one left allocated, and is not refused for it.
        """
        options = sized(raw.zl_instance_options, free_on_launch=free_on_launch)
        kept = [Kept(self._all_kept())]
        with kept[0].marking(self._handle):
            address = fetch(ctypes.c_void_p, raw.zl_graph_instantiate, self._handle, options)
        return Instance(Owner(address, free_instance, address, kept), kept)


class Instance(Resource):
    """A graph that is ready to run, from `Graph.instantiate`."""

    def __init__(self, owner: Owner, kept: list[Kept] | None = None, /) -> None:
        self._take(owner, "Graph.instantiate")
        self._kept = kept or []  # One item, shared with the owner.

    def close(self) -> None:
        super().close()
        self._kept = []

    def launch(self, stream: Stream | None = None) -> None:
        """Queues all the commands, in the stream or else where a kernel of the default device would go."""
        stream = given_or_implied("launch", stream, Device())
        call(raw.zl_instance_launch, self._handle, stream._handle)

    def update(self, graph: Graph) -> None:
        """Takes every command from a graph of the same shape, or raises ArgumentError and changes nothing."""
        handle, source = self._handle, expect("update", graph, Graph)._handle
        old, new = self._kept[0], Kept(graph._all_kept())

        def exchange(error: object) -> int:  # It runs inside `call`, which may raise Ctrl-C after a success.
            old.outlast_work()
            status: int = raw.zl_instance_update(handle, source, None, error)
            if status:
                old.take_back()
            else:
                self._kept[0] = new
            return status

        with new.marking(source):
            call(exchange)

    def set_kernel(self, node: Node, kernel: Kernel, *args: object, **options: Any) -> None:
        """Replaces the launch of a node of the graph that was instantiated."""
        replacement = Graph().add_kernel(kernel, *args, **options)
        handle = expect("set_kernel", node, Node)._handle
        call(raw.zl_instance_set, self._handle, handle, replacement._info.command)
        kept = self._kept[0]
        old = kept.things.get(node._id, [])
        kept.set(node._id, replacement.graph._all_kept())
        staying = set(map(id, kept.things[node._id]))
        if not all(id(thing) in staying or kept.waits(thing) for thing in old):  # A replay may be queued.
            finish_with(raw.zl_device_try_drain, (kernel.device.handle, None), old)

    def enable(self, node: Node, enabled: bool = True) -> None:
        """A kernel, a copy or a fill that is not enabled is skipped."""
        call(raw.zl_instance_enable, self._handle, expect("enable", node, Node)._handle, bool(enabled))


def _listed(nodes: Iterable[Node]) -> tuple[Any, int]:
    handles = [expect("after", node, Node)._handle for node in nodes]
    return (ctypes.c_void_p * len(handles))(*handles), len(handles)
