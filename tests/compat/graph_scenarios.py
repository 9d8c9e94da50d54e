"""Uses of graphs and capture, right and wrong, whose traces must be what NVIDIA's driver and runtime give.

nvidia_graph_traces.json holds those. To record it anew, on a machine with an NVIDIA GPU:
    python3 graph_scenarios.py libcuda.so.1 libcudart.so.13 > nvidia_graph_traces.json
"""

from __future__ import annotations

import ctypes as c
import json
import struct
import sys
import threading
from collections.abc import Callable
from typing import Any

import scenarios
from tracing import PTX, Trace, pointers, words

KERNEL, COPY, FILL, HOST, CHILD, EMPTY, WAIT, RECORD, ALLOCATE, FREE = 0, 1, 2, 3, 4, 5, 6, 7, 10, 11
HOST_FUNCTION = c.CFUNCTYPE(None, c.c_void_p)
NAMES: list[str] = []


def scenario(function: Callable[[Graphs], None]) -> None:
    NAMES.append(function.__name__)
    scenarios.SCENARIOS[function.__name__] = lambda t: function(Graphs(t))


def runtime_scenario(function: Callable[[Trace], None]) -> None:
    NAMES.append(f"{function.__name__}@13")
    scenarios.RUNTIME_SCENARIOS[function.__name__] = function


def packed(layout: str, *values: Any, size: int = 256) -> Any:
    """A struct with C's padding, which keeps alive the ctypes objects that it points to."""
    numbers = (c.cast(v, c.c_void_p).value if not isinstance(v, int) else v for v in values)
    made = c.create_string_buffer(struct.pack(layout, *numbers), size)
    made.held = values
    return made


def general(kind: int, parameters: Any) -> Any:
    made = c.create_string_buffer(struct.pack("4i", kind, 0, 0, 0) + parameters.raw[:232], 256)
    made.held = parameters
    return made


def fill(
    to: int, value: int, count: int = 1, size: int = 4, rows: int = 1, pitch: int = 0, ctx: int = 0
) -> Any:
    return packed("2Q2I3Q", to, pitch, value, size, count, rows, ctx)


def copy(
    to: int, source: int, size: int, rows: int = 1, layers: int = 1, pitch: int = 0, height: int = 0
) -> Any:
    kind = 4  # Unified addresses.
    ends = (0, 0, 0, 0, kind, 0, source, 0, 0, pitch, height, 0, 0, 0, 0, kind, 0, to, 0, 0, size, rows)
    return packed("25Q", *ends, size, rows, layers)


def allocation(size: int) -> Any:
    return packed("4i72x4Q", 1, 0, 1, 0, 0, 0, size, 0)


class Graphs:
    """A context with a kernel that adds to a word, 16 words of zeros, two streams and an event."""

    def __init__(self, t: Trace) -> None:
        self.t, self.context = t, t.start()
        self.add, self.memory, self.event = t.kernel("add"), t.zeros(64), t.get("EventCreate", 2)
        self.stream, self.other = t.get("StreamCreate", 1), t.get("StreamCreate", 1)

    def adding(self, value: int, word: int = 0, block: int = 1, to: int = 0) -> Any:
        return packed(
            "Q7I2Q", self.add, 1, 1, 1, block, 1, 1, 0, pointers(to or self.memory + 4 * word, value), 0
        )

    def node(self, kind: str, graph: int, after: list[int], *rest: Any) -> int:
        context = [self.context] if kind in ("MemcpyNode", "MemsetNode") else []
        return self.t.get(
            f"GraphAdd{kind}", graph, words(*after) if after else None, len(after), *rest, *context
        )

    def kernels(self, *edges: list[int], value: int = 1) -> tuple[int, list[int]]:
        """A graph with a kernel for each list of dependencies. Each adds to a word of its own."""
        graph, nodes = self.t.get("GraphCreate", 0), list[int]()
        for word, after in enumerate(edges):
            nodes.append(
                self.node("KernelNode_v2", graph, [nodes[i] for i in after], self.adding(value, word))
            )
        return graph, nodes

    def instance(self, graph: int, flags: int = 0) -> int:
        return self.t.get("GraphInstantiateWithFlags", graph, flags)

    def run(self, label: str, instance: int, count: int = 4) -> None:
        self.t.GraphLaunch(instance, self.stream)
        self.t.StreamSynchronize(self.stream)
        self.t.note(label, self.t.read(self.memory, count))

    def listed(self, call: str, handle: int) -> list[int]:
        found, count = words(*[0] * 16), c.c_size_t(16)
        getattr(self.t, call)(handle, found, c.byref(count))
        return list(found[: count.value])

    def shape(self, label: str, graph: int) -> None:
        nodes = self.listed("GraphGetNodes", graph)
        before = [[nodes.index(n) for n in self.listed("GraphNodeGetDependencies", node)] for node in nodes]
        self.t.note(label, [self.t.get("GraphNodeGetType", node, ...) for node in nodes], before)

    def launch(self, stream: int, value: int = 1, word: int = 0) -> None:
        self.t.launch(self.add, self.memory + 4 * word, value, stream=stream)

    def follow(self, waiting: int, earlier: int) -> None:
        self.t.EventRecord(self.event, earlier)
        self.t.StreamWaitEvent(waiting, self.event, 0)

    def end(self) -> int:
        return self.t.get("StreamEndCapture", self.stream, ...)


@scenario
def graph_of_every_kind(g: Graphs) -> None:
    t, seen, host = g.t, list[int](), words(0)
    call = HOST_FUNCTION(lambda user: seen.append(host[0] + user))
    graph, timed = t.get("GraphCreate", 0), t.get("EventCreate", 0)
    last = g.node("MemsetNode", graph, [], fill(g.memory, 5, 4))
    branches = [g.node("KernelNode", graph, [last], g.adding(i + 1, i)) for i in range(2)]
    last = g.node("EmptyNode", graph, branches)
    last = child = g.node("ChildGraphNode", graph, [last], g.kernels([], [0], [0], value=10)[0])
    last = g.node("EventWaitNode", graph, [last], g.event)
    last = g.node("MemcpyNode", graph, [last], copy(c.addressof(host), g.memory, 4))
    last = g.node("HostNode", graph, [last], packed("2Q", call, 100))
    last = g.node("EventRecordNode", graph, [last], timed)
    g.shape("shape", graph)
    g.shape("child", t.get("GraphChildGraphNodeGetGraph", child, ...))
    t.GraphDestroy(t.get("GraphChildGraphNodeGetGraph", child, ...))
    t.note("event", t.get("GraphEventRecordNodeGetEvent", last, ...) == timed)
    t.get("GraphEventWaitNodeGetEvent", last, ...)
    instance = t.get("GraphInstantiate_v2", graph, None, None, 0)
    t.GraphDestroy(graph)
    t.GraphUpload(instance, g.stream)
    g.run("ran", instance)
    g.run("again", instance)
    t.note("host", seen, t.EventQuery(timed))
    t.GraphExecDestroy(instance)


@scenario
def graph_edges(g: Graphs) -> None:
    t = g.t
    t.get("GraphCreate", 1)
    graph, (a, b, d) = g.kernels([], [0], [])
    stranger = g.kernels([])[1][0]
    for name, source, target in [("twice", a, b), ("self", a, a), ("stranger", stranger, a), ("new", b, d)]:
        t.note(name, t.GraphAddDependencies(graph, words(source), words(target), 1))
    t.note("none", t.GraphAddDependencies(graph, None, None, 0))
    t.note(
        "named twice", bool(g.node("EmptyNode", graph, [a, a])), bool(g.node("EmptyNode", graph, [stranger]))
    )
    t.note("absent", t.GraphRemoveDependencies(graph, words(a), words(d), 1))
    sources, targets, count = words(9, 9, 9), words(9, 9, 9), c.c_size_t(3)
    t.GraphGetEdges(graph, sources, targets, c.byref(count))
    t.note("edges", count.value, list(sources) == [a, b, 0], list(targets) == [b, d, 0])
    t.note(
        "counted",
        t.get("GraphGetEdges", graph, None, None, ...),
        t.get("GraphGetRootNodes", graph, None, ...),
    )
    t.note("dependents", g.listed("GraphNodeGetDependentNodes", a) == [b])
    t.note("cycle", t.GraphAddDependencies(graph, words(d), words(a), 1))
    more = words(0, 0, 0, 0)
    t.get("GraphInstantiateWithParams", graph, more)
    t.note("result", more[3])
    t.GraphRemoveDependencies(graph, words(d), words(a), 1)
    clone = t.get("GraphClone", graph)
    t.GraphDestroyNode(t.get("GraphNodeFindInClone", b, clone))
    t.get("GraphNodeFindInClone", b, clone)
    t.get("GraphNodeFindInClone", stranger, clone)
    g.shape("clone", clone)
    g.shape("original", graph)
    g.run("clone", g.instance(clone))
    g.run("empty", g.instance(t.get("GraphCreate", 0)))


@scenario
def graph_parameters(g: Graphs) -> None:
    t, out = g.t, words(*[0] * 32)
    graph, (kernel,) = g.kernels([], value=7)
    filling = g.node("MemsetNode", graph, [kernel], fill(g.memory + 4, 0x102, 2, 2))
    copying = g.node("MemcpyNode", graph, [filling], copy(g.memory + 8, g.memory, 4))
    t.GraphKernelNodeGetParams_v2(kernel, out)
    value = c.c_uint32.from_address(c.c_uint64.from_address(out[5] + 8).value).value
    t.note("kernel", out[0] == g.add, struct.unpack_from("7I", out, 8), value, out[6])
    t.GraphMemsetNodeGetParams(filling, out)
    t.note("fill", out[0] - g.memory, struct.unpack_from("2I2Q", out, 16))
    t.GraphMemcpyNodeGetParams(copying, out)
    t.note("copy", out[6] - g.memory, out[17] - g.memory, out[22:25])
    t.note("other kind", t.GraphKernelNodeGetParams_v2(filling, out), t.GraphMemsetNodeSetParams(kernel, out))
    t.note("block", t.GraphKernelNodeSetParams_v2(kernel, g.adding(1, block=2048)))
    t.note("no function", bool(g.node("KernelNode_v2", graph, [], packed("Q7I", 0, 1, 1, 1, 1, 1, 1, 0))))
    for name, wrong in {
        "size": fill(g.memory, 0, 1, 3),
        "empty": fill(g.memory, 0, 0),
        "null": fill(0, 0),
    }.items():
        t.note(name, bool(g.node("MemsetNode", t.get("GraphCreate", 0), [], wrong)))
    for name, wrong in {"no bytes": copy(g.memory, g.memory + 8, 0), "null": copy(0, g.memory, 4)}.items():
        t.note(name, bool(g.node("MemcpyNode", t.get("GraphCreate", 0), [], wrong)))
    t.note("no host function", bool(g.node("HostNode", graph, [], words(0, 0))))
    t.note("no event", bool(g.node("EventRecordNode", graph, [], 0)))
    t.note("no child", bool(g.node("ChildGraphNode", graph, [], 0)))
    t.GraphKernelNodeSetParams_v2(kernel, g.adding(3, block=2))
    t.GraphKernelNodeSetAttribute(kernel, 8, words(*[2**32 - 1] + [0] * 7))
    t.GraphKernelNodeGetAttribute(kernel, 8, out)
    t.note("priority", c.c_int32(out[0]).value)
    instance = g.instance(graph)
    t.GraphKernelNodeSetParams_v2(kernel, g.adding(1000))
    g.run("as instantiated", instance)
    t.GraphExecKernelNodeSetParams_v2(instance, kernel, g.adding(10))
    t.GraphExecMemsetNodeSetParams(instance, filling, fill(g.memory + 4, 9), g.context)
    t.GraphExecMemcpyNodeSetParams(instance, copying, copy(g.memory + 12, g.memory, 4), g.context)
    g.run("changed", instance)
    later = g.node("KernelNode_v2", graph, [], g.adding(1))
    t.note("later node", t.GraphExecKernelNodeSetParams_v2(instance, later, g.adding(1)))
    t.note("other kind", t.GraphExecKernelNodeSetParams_v2(instance, filling, g.adding(1)))
    t.GraphNodeSetEnabled(instance, kernel, 0)
    t.GraphExecKernelNodeSetParams_v2(instance, kernel, g.adding(100))
    t.note(
        "enabled", *(t.get("GraphNodeGetEnabled", instance, node, ...) for node in (kernel, filling, later))
    )
    g.run("disabled", instance)
    t.GraphNodeSetEnabled(instance, kernel, 1)
    g.run("enabled", instance)


@scenario
def graph_general_nodes(g: Graphs) -> None:
    t, graph = g.t, g.t.get("GraphCreate", 0)
    t.MemcpyHtoD_v2(g.memory + 32, (c.c_uint32 * 8)(*range(1, 9)), 32)
    box = copy(g.memory, g.memory + 32, 4, rows=1, layers=2, pitch=8, height=2)
    with_context = c.create_string_buffer(struct.pack("2iQ", 0, 0, g.context) + box.raw[:200])
    last = g.node("Node", graph, [], general(COPY, with_context))
    kernel = g.node("Node", graph, [last], general(KERNEL, g.adding(20)))
    last = g.node("Node", graph, [kernel], general(FILL, fill(g.memory + 8, 3, ctx=g.context)))
    empty = g.node("Node", graph, [last], general(EMPTY, packed("")))
    child = g.node("Node", graph, [empty], general(CHILD, packed("Q", g.kernels([], [0], value=100)[0])))
    t.note("unknown", bool(g.node("Node", graph, [], general(99, packed("")))))
    g.shape("shape", graph)
    t.GraphNodeSetParams(kernel, general(KERNEL, g.adding(30)))
    t.note("other kind", t.GraphNodeSetParams(empty, general(KERNEL, g.adding(30))))
    instance = g.instance(graph, 8)
    t.note(
        "flags",
        t.get("GraphExecGetFlags", instance, ...),
        bool(g.instance(graph, 64)),
        bool(g.instance(graph, 2)),
    )
    g.run("ran", instance)
    t.GraphExecNodeSetParams(instance, kernel, general(KERNEL, g.adding(40)))
    t.GraphExecChildGraphNodeSetParams(instance, child, g.kernels([], [0], value=1000)[0])
    t.note("other shape", t.GraphExecChildGraphNodeSetParams(instance, child, g.kernels([], [])[0]))
    t.note("disable", t.GraphNodeSetEnabled(instance, empty, 0))
    g.run("changed", instance)


@scenario
def graph_updates(g: Graphs) -> None:
    t = g.t
    chain, nodes = g.kernels([], [0], [1])
    instance = g.instance(chain)

    def update(label: str, graph: int, target: int = instance) -> None:
        outcome, listed = words(0, 0, 0), [0, *g.listed("GraphGetNodes", graph)]
        t.GraphExecUpdate_v2(target, graph, outcome)
        t.note(label, outcome[0] & 0xFFFF, *(listed.index(node) - 1 for node in outcome[1:]))

    update("fork", g.kernels([], [0], [0])[0])
    update("shorter", g.kernels([], [0])[0])
    update("more edges", g.kernels([], [0], [0, 1])[0])
    other, last = g.kernels([], [0])
    g.node("MemsetNode", other, last[-1:], fill(g.memory, 0))
    update("other kind", other)
    g.run("unchanged", instance)
    t.GraphNodeSetEnabled(instance, nodes[1], 0)
    update("same", g.kernels([], [0], [1], value=10)[0])
    t.GraphExecKernelNodeSetParams_v2(instance, nodes[2], g.adding(100, 2))
    g.run("updated", instance)
    backwards, (a, b, d) = g.kernels([], [], [], value=1000)
    t.GraphAddDependencies(backwards, words(d, b), words(b, a), 2)
    update("added backwards", backwards)
    update("dependencies swapped", g.kernels([], [0], [1, 0])[0], g.instance(g.kernels([], [0], [0, 1])[0]))
    node, result = c.c_uint64(), c.c_int()
    t.GraphExecUpdate(instance, g.kernels([])[0], c.byref(node), c.byref(result))
    t.note("older form", node.value, bool(result.value))


@scenario
def graph_capture(g: Graphs) -> None:
    t = g.t

    def last_nodes() -> tuple[int, list[int]]:
        status, graph, nodes, count = (c.c_uint64() for _ in range(4))
        t.StreamGetCaptureInfo_v2(g.stream, c.byref(status), None, *map(c.byref, (graph, nodes, count)))
        found = list((c.c_uint64 * count.value).from_address(nodes.value)) if count.value else []
        t.note("last", status.value, sorted(g.listed("GraphGetNodes", graph.value).index(n) for n in found))
        return graph.value, found

    t.StreamUpdateCaptureDependencies(g.stream, None, 0, 0)
    t.StreamBeginCapture_v2(g.stream, 0)
    last_nodes()
    g.launch(g.stream)
    g.follow(g.other, g.stream)
    g.launch(g.other, 2, 1)
    g.follow(g.stream, g.other)
    last_nodes()
    g.launch(g.stream, 3, 2)
    g.launch(g.other, 4, 3)
    g.follow(g.stream, g.other)
    graph, found = last_nodes()
    t.note("meanwhile", t.GraphDestroy(graph), bool(t.get("GraphClone", graph)))
    added = g.node("KernelNode_v2", graph, found, g.adding(10))
    t.StreamUpdateCaptureDependencies(g.stream, words(added), 1, 1)
    last_nodes()
    t.EventRecordWithFlags(t.get("EventCreate", 0), g.stream, 1)
    t.StreamWaitEvent(g.stream, t.get("EventCreate", 0), 1)
    t.note("same graph", g.end() == graph)
    g.shape("shape", graph)
    g.run("ran", g.instance(graph))
    t.note("after the end", t.StreamWaitEvent(g.other, g.event, 0), t.EventQuery(g.event))
    t.note("external", t.EventRecordWithFlags(g.event, g.stream, 1), t.StreamWaitEvent(g.stream, g.event, 1))
    t.EventRecord(g.event, g.stream)
    t.note("external, and recorded", t.StreamWaitEvent(g.stream, g.event, 1))
    graph, nodes = g.kernels([], [])
    t.StreamBeginCaptureToGraph(g.stream, graph, words(nodes[1]), None, 1, 0)
    t.MemcpyDtoDAsync_v2(g.memory + 12, g.memory + 4, 4, g.stream)
    t.MemsetD8Async(g.memory + 8, 1, 2, g.stream)
    t.note("same graph", g.end() == graph)
    g.shape("grown", graph)
    g.run("ran", g.instance(graph))


@scenario
def graph_capture_faults(g: Graphs) -> None:
    t, instance, outside = g.t, g.instance(g.kernels([])[0]), g.t.get("EventCreate", 2)
    t.EventRecord(outside, g.other)
    page = words(*[0] * 8)

    def on_another_thread(work: Callable[[], object]) -> None:
        thread = threading.Thread(target=lambda: (t.CtxSetCurrent(g.context), work()))
        thread.start()
        thread.join()

    def relaxed_allocation() -> None:
        mode = c.c_int(2)
        t.ThreadExchangeStreamCaptureMode(c.byref(mode))
        t.get("MemAlloc_v2", 4)
        t.ThreadExchangeStreamCaptureMode(c.byref(mode))

    faults: list[tuple[str, int, Callable[[], object]]] = [
        ("isolation", 0, lambda: t.StreamWaitEvent(g.stream, outside, 0)),
        (
            "merge",
            0,
            lambda: (
                t.StreamBeginCapture_v2(g.other, 2),
                g.follow(g.stream, g.other),
                t.get("StreamEndCapture", g.other, ...),
            ),
        ),
        ("unmatched", 0, lambda: (g.follow(g.other, g.stream), t.get("StreamEndCapture", g.other, ...))),
        ("idle branch", 0, lambda: g.follow(g.other, g.stream)),
        ("legacy joins", 0, lambda: g.follow(0, g.stream)),
        ("query", 0, lambda: t.StreamQuery(g.stream)),
        ("graph launch", 0, lambda: t.GraphLaunch(instance, g.stream)),
        ("wrong launch", 0, lambda: t.launch(g.add, g.memory, 1, block=2048, stream=g.stream)),
        ("plain free", 0, lambda: t.MemFreeAsync(g.memory, g.stream)),
        (
            "instantiation",
            2,
            lambda: g.instance(t.get("StreamGetCaptureInfo_v2", g.stream, words(0), None, ..., None, None)),
        ),
        ("another's instantiation", 0, lambda: g.instance(g.kernels([])[0])),
        ("relaxed thread", 0, relaxed_allocation),
        ("registration", 0, lambda: t.MemHostRegister_v2(page, 64, 0)),
        ("free", 0, lambda: t.MemFree_v2(g.memory)),
        ("pinned", 0, lambda: t.get("MemAllocHost_v2", 4)),
        ("managed", 0, lambda: t.get("MemAllocManaged", 4, 1)),
        ("module", 0, lambda: t.kernel("add")),
        *((f"allocation in mode {m}", m, lambda: t.get("MemAlloc_v2", 4)) for m in range(3)),
        *(
            (f"elsewhere in mode {m}", m, lambda: on_another_thread(lambda: t.get("MemAlloc_v2", 4)))
            for m in range(3)
        ),
        *((f"ended elsewhere in mode {m}", m, lambda: on_another_thread(g.end)) for m in (2, 1)),
    ]
    for name, mode, fault in faults:
        t.StreamBeginCapture_v2(g.stream, mode)
        g.launch(g.stream)
        fault()
        t.note(name, t.get("StreamIsCapturing", g.stream, ...), bool(g.end()))


@scenario
def graph_memory(g: Graphs) -> None:
    t, graph, wanted = g.t, g.t.get("GraphCreate", 0), allocation(64)
    first = g.node("MemAllocNode", graph, [], wanted)
    address = struct.unpack_from("Q", wanted, 112)[0]
    last = g.node("MemsetNode", graph, [first], fill(address, 6))
    last = g.node("KernelNode_v2", graph, [last], g.adding(1, to=address))
    last = g.node("MemcpyNode", graph, [last], copy(g.memory, address, 4))
    out = allocation(0)
    t.GraphMemAllocNodeGetParams(first, out)
    t.note("asked", struct.unpack_from("2Q", out, 104) == (64, address))
    t.note(
        "clone",
        bool(t.get("GraphClone", graph)),
        bool(g.node("ChildGraphNode", t.get("GraphCreate", 0), [], graph)),
    )
    t.note("edit", t.GraphDestroyNode(last), bool(g.node("MemFreeNode", graph, [last], g.memory)))
    instance = g.instance(graph)
    t.note("second instance", bool(g.instance(graph)))
    g.run("ran", instance, 1)
    t.note("outlives", t.read(address), t.get("DeviceGetGraphMemAttribute", 0, 0, ...) >= 64)
    g.run("not freed", instance, 1)
    t.MemFreeAsync(address, g.stream)
    g.run("freed in a stream", instance, 1)
    t.MemFree_v2(address)
    t.note("freed twice", t.MemFree_v2(address))
    t.GraphExecDestroy(instance)
    instance = g.instance(graph, 1)
    g.run("frees on launch", instance, 1)
    g.run("again", instance, 1)
    freeing = t.get("GraphCreate", 0)
    node = g.node("MemFreeNode", freeing, [], address)
    t.note("frees", t.get("GraphMemFreeNodeGetParams", node, ...) == address)
    freeing = g.instance(freeing)
    g.run("freed by another", freeing, 1)
    g.run("and again", freeing, 1)
    t.StreamBeginCapture_v2(g.stream, 0)
    for word in (1, 2):
        scratch = t.get("MemAllocAsync", 4, g.stream)
        t.MemsetD32Async(scratch, 8 + word, 1, g.stream)
        t.MemcpyDtoDAsync_v2(g.memory + 4 * word, scratch, 4, g.stream)
        t.MemFreeAsync(scratch, g.stream)
    graph = g.end()
    g.shape("captured", graph)
    instance = g.instance(graph)
    g.run("captured", instance)
    g.run("again", instance)
    t.DeviceGraphMemTrim(0)


@scenario
def graph_user_objects(g: Graphs) -> None:
    t, gone, go_on = g.t, threading.Event(), threading.Event()
    destroy, block = HOST_FUNCTION(lambda _: gone.set()), HOST_FUNCTION(lambda _: go_on.wait(20) and None)
    graph, owned = t.get("GraphCreate", 0), t.get("UserObjectCreate", 8, destroy, 2, 1)
    g.node("HostNode", graph, [], packed("2Q", block, 0))
    t.GraphRetainUserObject(graph, owned, 2, 1)
    clone = t.get("GraphClone", graph)
    t.GraphReleaseUserObject(graph, owned, 2)
    instance = g.instance(clone)
    t.GraphDestroy(clone)
    t.GraphLaunch(instance, g.stream)
    t.GraphExecDestroy(instance)
    t.note("gone while it runs", gone.wait(0.1))
    go_on.set()
    t.StreamSynchronize(g.stream)
    t.CtxSynchronize()
    t.note("gone after", gone.wait(5))


@runtime_scenario
def graph_in_the_runtime(t: Trace) -> None:
    add = t.get("LibraryGetKernel", t.get("LibraryLoadData", PTX, None, None, 0, None, None, 0), b"add")
    memory, host, out = t.get("Malloc", 16), (c.c_uint32 * 4)(), words(*[0] * 32)
    graph = t.get("GraphCreate", 0)

    def adding(value: int, block: int = 1) -> Any:
        return packed("Q7I2Q", add, 1, 1, 1, block, 1, 1, 0, pointers(memory, value), 0)

    def run(label: str) -> None:
        t.GraphLaunch(instance, 0)
        t.DeviceSynchronize()
        t.note(label, list(host))

    first = t.get("GraphAddMemsetNode", graph, None, 0, fill(memory, 1, 4))
    kernel = t.get("GraphAddKernelNode", graph, words(first), 1, adding(5))
    last = t.get("GraphAddNode", graph, words(kernel), None, 1, general(KERNEL, adding(10)))
    copying = t.get("GraphAddMemcpyNode1D", graph, words(last), 1, host, memory, 8, 2)
    t.note("direction", bool(t.get("GraphAddMemcpyNode1D", graph, None, 0, host, memory, 8, 9)))
    t.note("block", bool(t.get("GraphAddKernelNode", graph, None, 0, adding(5, 2048))))
    t.GraphMemcpyNodeGetParams(copying, out)
    t.note("copy", out[4] == memory, out[12] == c.addressof(host), out[16:19], out[19] & 0xFF)
    t.GraphKernelNodeGetParams(kernel, out)
    t.note("edges", t.get("GraphGetEdges", graph, None, None, None, ...))
    instance = t.get("GraphInstantiate", graph, 0)
    run("ran")
    t.GraphExecKernelNodeSetParams(instance, kernel, adding(100))
    t.GraphExecMemcpyNodeSetParams1D(instance, copying, host, memory, 16, 2)
    t.GraphExecMemsetNodeSetParams(instance, first, fill(memory, 2, 4))
    t.GraphNodeSetEnabled(instance, last, 0)
    run("changed")
    stream = t.get("StreamCreate")
    t.StreamBeginCapture(stream, 0)
    t.get("Malloc", 4)
    t.get("StreamEndCapture", stream, ...)


if __name__ == "__main__":
    print(
        json.dumps(
            {name: scenarios.play_apart(name, sys.argv[1], "", sys.argv[2]) for name in NAMES}, indent=1
        )
    )
