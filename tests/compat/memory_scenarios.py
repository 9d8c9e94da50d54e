"""Scenarios for virtual memory, sharing between processes, peers, and values in streams. See scenarios.py."""

from __future__ import annotations

import ctypes as c
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from tracing import Trace, words

SCENARIOS: dict[str, Callable[[Trace], None]] = {}
RUNTIME_SCENARIOS: dict[str, Callable[[Trace], None]] = {}
PAGE = 2 << 20  # A multiple of every device's granularity.
NONE, READ, WRITE = 0, 1, 3
AT_LEAST, EQUAL, AND, NOR = range(4)
NOT_READY = 600


def scenario(function: Callable[[Trace], None]) -> None:
    SCENARIOS[function.__name__] = function


def runtime_scenario(function: Callable[[Trace], None]) -> None:
    RUNTIME_SCENARIOS[function.__name__] = function


def ints(*values: int) -> Any:
    return (c.c_int * len(values))(*values)


def properties(handle_types: int = 0, device: int = 0, kind: int = 1, place: int = 1) -> Any:
    return ints(kind, handle_types, place, device, 0, 0, 0, 0)


def create(t: Trace, size: int = PAGE, handle_types: int = 0) -> int:
    return t.get("MemCreate", size, properties(handle_types), 0)


def reserve(t: Trace, size: int, wanted: int = 0) -> int:
    return t.get("MemAddressReserve", size, 0, wanted, 0)


def allow(t: Trace, address: int, size: int, access: int = WRITE) -> None:
    t.MemSetAccess(address, size, ints(1, 0, access), 1)


def place(t: Trace, address: int, handle: int, size: int = PAGE) -> None:
    t.MemMap(address, size, 0, handle, 0)
    allow(t, address, size)


def expect(t: Trace, label: str, name: str, *args: Any) -> None:
    """Notes a call's code under a label, whether or not it fails."""
    t.note(label, t.quietly(name, *args))


@scenario
def mapped_twice(t: Trace) -> None:
    t.start()
    t.note("supported", *(t.get("DeviceGetAttribute", a, 0) for a in (102, 103)))
    t.note(
        "granularity divides", *(PAGE % t.get("MemGetAllocationGranularity", properties(), o) for o in (0, 1))
    )
    handle, start = create(t), reserve(t, 2 * PAGE)
    place(t, start, handle)
    place(t, start + PAGE, handle)
    t.MemRelease(handle)
    t.MemsetD32_v2(start, 7, PAGE // 4)
    t.launch(t.kernel("add"), start + PAGE + 8, 5)
    t.note("both views", t.read(start, 3), t.read(start + PAGE, 3))
    t.note("retained", t.get("MemRetainAllocationHandle", start + PAGE + 100) == handle)
    t.MemUnmap(start, 2 * PAGE)
    place(t, start, handle)
    t.note("kept by the handle", t.read(start, 3))
    found = properties(9, 9, 9, 9)
    t.MemGetAllocationPropertiesFromHandle(found, handle)
    t.note("properties", *found[:4])
    t.MemUnmap(start, PAGE)
    t.MemRelease(handle)
    t.MemAddressFree(start, 2 * PAGE)


@scenario
def growing_range(t: Trace) -> None:
    t.start()
    start, add = reserve(t, 32 << 30), t.kernel("add")
    for i in range(3):
        handle = create(t)
        place(t, start + i * PAGE, handle)
        t.MemRelease(handle)
    t.MemsetD32_v2(start, 1, 3 * PAGE // 4)
    t.MemcpyHtoD_v2(start + PAGE - 8, ints(2, 3, 4, 5), 16)
    t.launch(add, start + PAGE, 10)
    t.MemcpyDtoD_v2(start + 2 * PAGE - 4, start + PAGE - 12, 24)
    t.note("across", t.read(start + PAGE - 12, 6), t.read(start + 2 * PAGE - 8, 8))
    t.MemsetD2D32_v2(start + PAGE - 20, 16, 9, 2, 3)
    t.note("rows", t.read(start + PAGE - 20, 10))
    expect(t, "past the last", "MemcpyHtoD_v2", start + 3 * PAGE - 4, ints(1, 2), 8)
    expect(t, "unmapped", "MemsetD8_v2", start + 4 * PAGE, 0, 4)
    inside = start + PAGE + 4
    t.note("type, device, legacy", *(t.get("PointerGetAttribute", a, inside) for a in (2, 9, 10)))
    t.note(
        "range", t.get("PointerGetAttribute", 11, inside) - start, t.get("PointerGetAttribute", 12, inside)
    )
    t.note(
        "mapping", t.get("PointerGetAttribute", 19, inside) - start, t.get("PointerGetAttribute", 18, inside)
    )
    t.note("handle types", t.get("PointerGetAttribute", 14, inside))
    t.note("base", t.get("MemGetAddressRange_v2", None, inside) - start)
    t.note("size", t.get("MemGetAddressRange_v2", None, ..., inside))
    t.MemUnmap(start, 3 * PAGE)
    t.MemAddressFree(start, 32 << 30)


@scenario
def mapping_mistakes(t: Trace) -> None:
    t.start()
    out = words(0)
    expect(t, "reserve nothing", "MemAddressReserve", out, 0, 0, 0, 0)
    expect(t, "reserve odd", "MemAddressReserve", out, 100, 0, 0, 0)
    expect(t, "reserve odd alignment", "MemAddressReserve", out, PAGE, 3 * PAGE, 0, 0)
    expect(t, "reserve flags", "MemAddressReserve", out, PAGE, 0, 0, 1)
    expect(t, "reserve too much", "MemAddressReserve", out, 1 << 60, 0, 0, 0)
    t.note("aligned", t.get("MemAddressReserve", PAGE, 1 << 30, 0, 0) % (1 << 30))
    expect(t, "create nothing", "MemCreate", out, 0, properties(), 0)
    expect(t, "create odd", "MemCreate", out, 100, properties(), 0)
    expect(t, "create too much", "MemCreate", out, 1 << 44, properties(), 0)
    expect(t, "create on no device", "MemCreate", out, PAGE, properties(device=99), 0)
    expect(t, "create no kind", "MemCreate", out, PAGE, properties(kind=0), 0)
    expect(t, "create nowhere", "MemCreate", out, PAGE, properties(place=0), 0)
    expect(t, "create for Windows", "MemCreate", out, PAGE, properties(2), 0)
    expect(t, "granularity option", "MemGetAllocationGranularity", out, properties(), 5)
    start, handle, large, plain = reserve(t, 4 * PAGE), create(t), create(t, 2 * PAGE), t.zeros(PAGE)
    expect(t, "map odd address", "MemMap", start + 100, PAGE, 0, handle, 0)
    expect(t, "map too much", "MemMap", start, 2 * PAGE, 0, handle, 0)
    expect(t, "map an offset", "MemMap", start, PAGE, PAGE, large, 0)
    expect(t, "map past the range", "MemMap", start + 3 * PAGE, 2 * PAGE, 0, large, 0)
    expect(t, "map no handle", "MemMap", start, PAGE, 0, 0, 0)
    expect(t, "map flags", "MemMap", start, PAGE, 0, handle, 1)
    expect(t, "access unmapped", "MemSetAccess", start, PAGE, ints(1, 0, WRITE), 1)
    t.MemMap(start, 2 * PAGE, 0, large, 0)
    expect(t, "map over", "MemMap", start + PAGE, PAGE, 0, handle, 0)
    expect(t, "access too much", "MemSetAccess", start, 3 * PAGE, ints(1, 0, WRITE), 1)
    expect(t, "access a part", "MemSetAccess", start, PAGE, ints(1, 0, WRITE), 1)
    expect(t, "access no device", "MemSetAccess", start, 2 * PAGE, ints(1, 99, WRITE), 1)
    expect(t, "access odd", "MemSetAccess", start, 2 * PAGE, ints(1, 0, 2), 1)
    expect(t, "access for nobody", "MemSetAccess", start, 2 * PAGE, ints(1, 0, WRITE), 0)
    expect(t, "unmap a part", "MemUnmap", start, PAGE)
    expect(t, "free mapped", "MemFree_v2", start)
    expect(t, "free a part", "MemAddressFree", start, PAGE)
    expect(t, "free the range too soon", "MemAddressFree", start, 4 * PAGE)
    expect(t, "retain plain", "MemRetainAllocationHandle", out, plain)
    expect(t, "export unasked", "MemExportToShareableHandle", out, handle, 1, 0)
    expect(t, "legacy handle", "IpcGetMemHandle", Handle().bytes, start)
    expect(t, "unmap with a gap", "MemUnmap", start, 4 * PAGE)
    expect(t, "unmap again", "MemUnmap", start, 2 * PAGE)
    expect(t, "unmap plain", "MemUnmap", plain, PAGE)
    expect(t, "free the range", "MemAddressFree", start, 4 * PAGE)
    expect(t, "free it again", "MemAddressFree", start, 4 * PAGE)
    expect(t, "release nothing", "MemRelease", 0)


@scenario
def mapping_parts(t: Trace) -> None:
    t.start()
    start, large = reserve(t, 4 * PAGE), create(t, 2 * PAGE)
    expect(t, "map a part", "MemMap", start, PAGE, 0, large, 0)
    t.MemUnmap(start, 4 * PAGE)
    place(t, start, large, 2 * PAGE)
    t.note("context, mapped", *(t.get("PointerGetAttribute", a, start) for a in (1, 13)))
    expect(t, "access of a gap", "MemGetAccess", words(0), ints(1, 0), start + 3 * PAGE)
    expect(t, "type of a gap", "PointerGetAttribute", words(0), 2, start + 3 * PAGE)
    expect(t, "free in a stream", "MemFreeAsync", start, 0)


@scenario
def mapping_access(t: Trace) -> None:
    t.start()
    start, host = reserve(t, PAGE), ints(5)
    t.MemMap(start, PAGE, 0, create(t), 0)
    for access in (None, WRITE, READ, NONE, WRITE):
        if access is not None:
            allow(t, start, PAGE, access)
        t.note("access", t.get("MemGetAccess", ints(1, 0), start), t.get("PointerGetAttribute", 16, start))
        if access != READ:
            expect(t, "write", "MemcpyHtoD_v2", start, host, 4)
        expect(t, "read", "MemcpyDtoH_v2", host, start, 4)
    allow(t, start, PAGE, READ)
    t.launch(t.kernel("add"), start, 1)
    t.CtxSynchronize()


@scenario
def mapping_outlives_context(t: Trace) -> None:
    t.Init(0)
    start, handle = reserve(t, PAGE), create(t)
    place(t, start, handle)
    context = t.get("CtxCreate_v2", 0, 0)
    t.MemsetD32_v2(start, 3, 1)
    t.CtxSynchronize()
    t.CtxDestroy_v2(context)
    t.start()
    t.note("kept", t.read(start))


# ---- Two processes


class Handle(c.Structure):
    _fields_ = [("bytes", c.c_ubyte * 64)]


def handle_of(t: Trace, name: str, thing: int) -> str:
    handle = Handle()
    getattr(t, name)(c.byref(handle), thing)
    return bytes(handle).hex()


def parsed(text: str) -> Handle:
    return Handle.from_buffer_copy(bytes.fromhex(text))


def start_other(t: Trace, function: Callable[..., None], *args: object, keep: tuple[int, ...] = ()) -> Any:
    command = [sys.executable, __file__, t.library._name, t.prefix, function.__name__, json.dumps(args)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, pass_fds=keep)


def finish_other(t: Trace, other: Any) -> None:
    t.lines += [f"other: {line}" for line in other.communicate(timeout=50)[0].splitlines()]


def open_memory(t: Trace, small: str, large: str) -> None:
    t.start()
    out = words(0)
    expect(t, "flags", "IpcOpenMemHandle_v2", out, parsed(small), 8)
    first, second = (t.get("IpcOpenMemHandle_v2", parsed(each), 1) for each in (small, large))
    t.note("seen", t.read(first, 2), t.read(second + 3 * PAGE - 4))
    t.note("again", t.get("IpcOpenMemHandle_v2", parsed(small), 1) == first)
    t.note("type", t.get("PointerGetAttribute", 2, first), t.get("MemGetAddressRange_v2", None, ..., second))
    t.note("small size", t.get("MemGetAddressRange_v2", None, ..., first))
    expect(t, "close inside", "IpcCloseMemHandle", second + 4)
    t.IpcCloseMemHandle(first)
    t.launch(t.kernel("add"), first + 4, 100)
    t.MemsetD32_v2(second + PAGE, 8, 1)
    t.CtxSynchronize()
    t.IpcCloseMemHandle(first)
    t.IpcCloseMemHandle(second)
    expect(t, "close again", "IpcCloseMemHandle", first)


@scenario
def shared_memory(t: Trace) -> None:
    t.start()
    neighbour, small, large = t.zeros(8), t.zeros(8), t.zeros(3 * PAGE)
    t.MemsetD32_v2(neighbour, 1, 2)
    t.MemsetD32_v2(small, 2, 2)
    handles = [handle_of(t, "IpcGetMemHandle", address) for address in (small, large)]
    t.MemsetD32_v2(large + 3 * PAGE - 4, 3, 1)
    t.CtxSynchronize()
    t.note("the same twice", handle_of(t, "IpcGetMemHandle", small) == handles[0])
    t.note("capable", t.get("PointerGetAttribute", 10, small), t.get("DeviceGetAttribute", 125, 0))
    finish_other(t, start_other(t, open_memory, *handles))
    t.note("written", t.read(neighbour, 2), t.read(small, 2), t.read(large + PAGE))
    out = Handle()
    expect(t, "open its own", "IpcOpenMemHandle_v2", words(0), parsed(handles[0]), 1)
    expect(t, "open zeros", "IpcOpenMemHandle_v2", words(0), Handle(), 1)
    expect(t, "close its own", "IpcCloseMemHandle", small)
    expect(t, "inside", "IpcGetMemHandle", out.bytes, large + 256)
    expect(t, "unknown", "IpcGetMemHandle", out.bytes, out.bytes)
    expect(t, "managed", "IpcGetMemHandle", out.bytes, t.get("MemAllocManaged", 64, 1))
    expect(t, "pinned", "IpcGetMemHandle", out.bytes, t.get("MemAllocHost_v2", 64))
    expect(t, "pooled", "IpcGetMemHandle", out.bytes, t.get("MemAllocAsync", 64, 0))
    t.MemFree_v2(small)
    t.MemFree_v2(large)


def open_event(t: Trace, memory: str, ready: str, done: str) -> None:
    t.start()
    address, add = t.get("IpcOpenMemHandle_v2", parsed(memory), 1), t.kernel("add")
    first, second = (t.get("IpcOpenEventHandle", parsed(each)) for each in (ready, done))
    stream = t.get("StreamCreate", 1)
    t.launch(add, t.zeros(4), 0)
    t.CtxSynchronize()
    t.note("pending", t.quietly("EventQuery", first))
    t.StreamWaitEvent(stream, first, 0)
    t.launch(add, address, 10, stream=stream)
    t.EventRecord(second, stream)
    print("queued", flush=True)
    sys.stdin.read()
    t.EventSynchronize(first)
    t.note("reached", t.quietly("EventQuery", first))
    t.StreamSynchronize(stream)
    t.EventDestroy_v2(first)
    t.EventDestroy_v2(second)


@scenario
def shared_events(t: Trace) -> None:
    t.start()
    memory, gate, stream = t.zeros(4), t.get("MemAllocHost_v2", 4), t.get("StreamCreate", 1)
    ready, done = t.get("EventCreate", 6), t.get("EventCreate", 6)
    expect(t, "not shared", "IpcGetEventHandle", Handle().bytes, t.get("EventCreate", 2))
    handles = [handle_of(t, "IpcGetMemHandle", memory)]
    handles += [handle_of(t, "IpcGetEventHandle", event) for event in (ready, done)]
    expect(t, "open its own", "IpcOpenEventHandle", words(0), parsed(handles[1]))
    expect(t, "open zeros", "IpcOpenEventHandle", words(0), Handle())
    t.note("never recorded", t.quietly("EventQuery", ready))
    c.c_int.from_address(gate).value = 0
    t.StreamWaitValue32_v2(stream, gate, 1, EQUAL)
    t.StreamWriteValue32_v2(stream, memory, 5, 0)
    t.EventRecord(ready, stream)
    other = start_other(t, open_event, *handles)
    t.note("other", other.stdout.readline().strip(), t.quietly("EventQuery", done))
    c.c_int.from_address(gate).value = 1
    t.EventSynchronize(done)
    t.note("in order", t.read(memory))
    finish_other(t, other)


def import_descriptor(t: Trace, descriptor: int) -> None:
    t.start()
    handle, start = t.get("MemImportFromShareableHandle", descriptor, 1), reserve(t, PAGE)
    os.close(descriptor)
    place(t, start, handle)
    t.launch(t.kernel("add"), start, 20)
    t.note("seen", t.read(start))
    t.MemUnmap(start, PAGE)
    t.MemRelease(handle)


@scenario
def shared_by_descriptor(t: Trace) -> None:
    t.start()
    handle, start = create(t, handle_types=1), reserve(t, PAGE)
    place(t, start, handle)
    t.MemsetD32_v2(start, 1, 1)
    t.CtxSynchronize()
    descriptor = t.get("MemExportToShareableHandle", handle, 1, 0)
    finish_other(t, start_other(t, import_descriptor, descriptor, keep=(descriptor,)))
    t.note("written", t.read(start), t.get("PointerGetAttribute", 14, start))
    expect(t, "export for Windows", "MemExportToShareableHandle", words(0), handle, 2, 0)
    with open(__file__) as file:
        t.note(
            "import a plain file fails",
            t.quietly("MemImportFromShareableHandle", words(0), file.fileno(), 1) != 0,
        )


def open_in_runtime(t: Trace, memory: str, event: str) -> None:
    address, opened = t.get("IpcOpenMemHandle", parsed(memory), 1), t.get("IpcOpenEventHandle", parsed(event))
    t.EventSynchronize(opened)
    t.Memcpy(address + 4, address, 4, 3)
    t.DeviceSynchronize()
    t.IpcCloseMemHandle(address)


@runtime_scenario
def sharing(t: Trace) -> None:
    memory, event, host = t.get("Malloc", 8), t.get("EventCreateWithFlags", 6), ints(0, 0)
    handles = handle_of(t, "IpcGetMemHandle", memory), handle_of(t, "IpcGetEventHandle", event)
    t.MemsetAsync(memory, 1, 4, 0)
    t.EventRecord(event, 0)
    finish_other(t, start_other(t, open_in_runtime, *handles))
    t.Memcpy(host, memory, 8, 2)
    t.note("copied", *host)
    t.get("IpcOpenMemHandle", parsed(handles[0]), 1)
    t.get("DeviceGetP2PAttribute", 2, 0, 0)


# ---- Peers, as far as one GPU shows them


@scenario
def own_peer(t: Trace) -> None:
    first = t.start()
    second, out = t.get("CtxCreate_v2", 0, 0), words(0)
    t.note("can", t.get("DeviceCanAccessPeer", 0, 0))
    expect(t, "can, no device", "DeviceCanAccessPeer", out, 0, 99)
    expect(t, "attribute of itself", "DeviceGetP2PAttribute", out, 2, 0, 0)
    expect(t, "attribute, no device", "DeviceGetP2PAttribute", out, 2, 0, 99)
    expect(t, "enable itself", "CtxEnablePeerAccess", second, 0)
    expect(t, "enable the same device", "CtxEnablePeerAccess", first, 0)
    expect(t, "enable nothing", "CtxEnablePeerAccess", 0, 0)
    expect(t, "disable", "CtxDisablePeerAccess", first)
    pool = t.get("DeviceGetDefaultMemPool", 0)
    t.note("pool", t.get("MemPoolGetAccess", pool, ints(1, 0)))
    expect(t, "pool, its own", "MemPoolSetAccess", pool, ints(1, 0, WRITE), 1)
    expect(t, "pool, take its own", "MemPoolSetAccess", pool, ints(1, 0, NONE), 1)
    expect(t, "pool, no device", "MemPoolSetAccess", pool, ints(1, 99, WRITE), 1)


# ---- Values


def operations(*each: tuple[int, int, int, int]) -> Any:
    """From the operation, the address, the value and the flags."""
    return words(*(word for operation in each for word in (*operation, 0, 0)))


@scenario
def waiting_on_values(t: Trace) -> None:
    t.start()
    t.note("supported", *(t.get("DeviceGetAttribute", a, 0) for a in (122, 123)))
    waiter, writer, memory = t.get("StreamCreate", 1), t.get("StreamCreate", 1), t.zeros(32)
    cases = [(32, AT_LEAST, 5, 4, 6), (32, EQUAL, 5, 6, 5), (32, AND, 6, 9, 2), (32, NOR, 0xFFFFFFFE, 1, 2)]
    cases += [
        (64, AT_LEAST, 1 << 32, 7, 1 << 32),
        (64, EQUAL, 1 << 40, 0, 1 << 40),
        (64, AND, 1 << 50, 1, 3 << 49),
    ]
    for number, (bits, condition, operand, holds, releases) in enumerate(cases, 1):
        write, wait = getattr(t, f"StreamWriteValue{bits}_v2"), getattr(t, f"StreamWaitValue{bits}_v2")
        write(waiter, memory, holds, 0)
        t.StreamSynchronize(waiter)
        wait(waiter, memory, operand, condition)
        t.StreamWriteValue32_v2(waiter, memory + 8, number, 0)
        time.sleep(0.01)
        held = [t.quietly("StreamQuery", waiter) for _ in range(3)]
        write(writer, memory, releases, 0)
        t.StreamSynchronize(waiter)
        t.note(f"case {number}", *held, t.read(memory + 8))
    t.StreamBatchMemOp_v2(
        waiter, 3, operations((2, memory, 1, 0), (4, memory + 16, 9, EQUAL), (2, memory, 2, 0)), 0
    )
    t.StreamBatchMemOp_v2(writer, 2, operations((1, memory, 1, EQUAL), (5, memory + 16, 9, 0)), 0)
    t.CtxSynchronize()
    t.note("batches", t.read(memory), t.read(memory + 16, 2))


@scenario
def value_mistakes(t: Trace) -> None:
    t.start()
    stream, memory, own = t.get("StreamCreate", 1), t.zeros(16), words(0)
    expect(t, "misaligned", "StreamWaitValue32_v2", stream, memory + 2, 0, EQUAL)
    expect(t, "misaligned 64", "StreamWriteValue64_v2", stream, memory + 4, 0, 0)
    expect(t, "null", "StreamWriteValue32_v2", stream, 0, 0, 0)
    expect(t, "unknown", "StreamWaitValue32_v2", stream, own, 0, EQUAL)
    expect(t, "condition", "StreamWaitValue32_v2", stream, memory, 0, 9)
    expect(t, "write flags", "StreamWriteValue32_v2", stream, memory, 0, 8)
    expect(t, "no barrier", "StreamWriteValue32_v2", stream, memory, 0, 1)
    expect(t, "empty batch", "StreamBatchMemOp_v2", stream, 0, operations((2, memory, 1, 0)), 0)
    expect(t, "long batch", "StreamBatchMemOp_v2", stream, 300, operations(*[(2, memory, 0, 0)] * 300), 0)
    expect(t, "batch flags", "StreamBatchMemOp_v2", stream, 1, operations((2, memory, 1, 0)), 1)
    expect(
        t, "operation", "StreamBatchMemOp_v2", stream, 2, operations((2, memory, 1, 0), (99, memory, 1, 0)), 0
    )
    expect(t, "barrier", "StreamBatchMemOp_v2", stream, 1, operations((6, 0, 0, 0)), 0)
    t.CtxSynchronize()
    t.note("nothing of a bad batch", t.read(memory))


@scenario
def captured_values(t: Trace) -> None:
    t.start()
    stream, writer, memory = t.get("StreamCreate", 1), t.get("StreamCreate", 1), t.zeros(16)
    t.StreamBeginCapture_v2(stream, 2)
    t.StreamWaitValue32_v2(stream, memory, 1, EQUAL)
    t.StreamWriteValue64_v2(stream, memory + 8, 7, 0)
    graph, nodes = t.get("StreamEndCapture", stream, ...), words(0, 0)
    t.GraphGetNodes(graph, nodes, words(2))
    t.note("types", *(t.get("GraphNodeGetType", node, ...) for node in nodes))
    t.GraphLaunch(t.get("GraphInstantiateWithFlags", graph, 0), stream)
    t.note("held", t.quietly("StreamQuery", stream))
    t.StreamWriteValue32_v2(writer, memory, 1, 0)
    t.StreamSynchronize(stream)
    t.note("ran", t.read(memory + 8))


@scenario
def value_nodes(t: Trace) -> None:
    t.start()
    memory, graph, found = t.zeros(8), t.get("GraphCreate", 0), words(0, 0, 0, 0)

    def batch(value: int) -> Any:
        steps = operations((2, memory, value, 0), (1, memory, value, EQUAL), (2, memory + 4, value + 1, 0))
        parameters = words(t.get("CtxGetCurrent"), 3, c.addressof(steps), 0)
        parameters.held = steps
        return parameters

    node = t.get("GraphAddBatchMemOpNode", graph, None, 0, batch(1))
    t.GraphBatchMemOpNodeSetParams(node, batch(3))
    t.GraphBatchMemOpNodeGetParams(node, found)
    t.note("count, value", found[1] % 2**32, c.c_uint32.from_address(found[2] + 16).value)
    instance = t.get("GraphInstantiateWithFlags", graph, 0)
    t.GraphLaunch(instance, 0)
    t.note("ran", t.read(memory, 2))
    t.GraphExecBatchMemOpNodeSetParams(instance, node, batch(5))
    t.GraphLaunch(instance, 0)
    t.note("changed", t.read(memory, 2))


if __name__ == "__main__":  # The other process of a scenario.
    library, prefix, name, arguments = sys.argv[1:]
    lines: list[str] = []
    globals()[name](Trace(library, prefix, lines), *json.loads(arguments))
    print(*lines, sep="\n", end="")
