"""Devices, and which of them is the current one."""

from __future__ import annotations

import atexit
import collections
import contextlib
import contextvars
import ctypes
import functools
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from . import raw
from ._convert import Names, byte_count, c_string, decode, from_struct, listed_names
from ._errors import Error, NoDeviceError
from ._handles import abandon_owners, bytes_at, call, callback, fetch, keep_for_good
from ._interrupt import interrupts

_KINDS = Names("kind", "ZL_DEVICE_")
_HARDWARE = Names("hardware", "ZL_HARDWARE_")
_opened: dict[int, Device] = {}
_default: list[Device] = []  # That of the process, once it is known.
_entered: contextvars.ContextVar[tuple[Device, ...]] = contextvars.ContextVar("zl.devices", default=())
_still_used: collections.deque[tuple[Callable[..., int], tuple[object, ...], object]] = collections.deque()
keep_for_good(_still_used)


def finish_with(
    function: Callable[..., int],
    arguments: tuple[object, ...],
    kept: object,
    # The interpreter may clear this module's names before it destroys the last arrays.
    unfinished: Any = _still_used,
    interrupted: int = raw.ZL_ERROR_INTERRUPTED,
) -> None:
    """Calls a function that waits for the kernels that may use `kept`, which outlives an interruption."""
    if function(*arguments) == interrupted:
        unfinished.append((function, arguments, kept))


@dataclass(frozen=True)
class DeviceInfo:
    kind: Literal["cpu", "hip", "cuda"]
    index: int
    name: str
    product: str
    target: str
    pci_bus_id: str
    uuid: uuid.UUID
    memory_bytes: int
    multiprocessors: int
    clock_khz: int
    wave_size: int
    max_threads: int
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]
    max_shared_bytes: int
    max_threads_per_multiprocessor: int
    l2_cache_bytes: int
    runtime_version: int
    integrated: bool
    managed_memory: bool
    cooperative_launch: bool
    mapping_granularity: int
    shares_memory: bool
    stream_values: bool
    max_backed_shared_bytes: int
    max_cluster_blocks: int
    hardware: frozenset[Literal["matrix_f16", "matrix_tf32", "matrix_f64", "async_copy"]]


class _Limit:
    def __init__(self, limit: int) -> None:
        self._limit = limit

    def __get__(self, device: Device | None, _: object = None) -> int:
        return int(raw.zl_device_limit(device.handle, self._limit)) if device else self  # type: ignore[return-value]

    def __set__(self, device: Device, size: int) -> None:
        call(raw.zl_device_set_limit, device.handle, self._limit, byte_count("a limit", size))


class Device:
    """A GPU, or the CPU with all its cores. Each has one object, which stays open until the process ends.

    `Device("cpu")`, `Device("hip:1")` and the like open one by name, and `Device()` gives the current one.
    That is the device of the innermost `with device:` block, else ZL_DEVICE, else the first of AMD, NVIDIA
    and the CPU.
    """

    handle: int  #: The C handle, lent, for zl.raw or your own C code.
    info: DeviceInfo
    #: Gets the text of each printf in a kernel, at the next wait. None writes it to sys.stdout.
    on_print: Callable[[str], object] | None

    stack_bytes = _Limit(raw.ZL_LIMIT_STACK)  #: For each thread that recurses or uses alloca.
    heap_bytes = _Limit(raw.ZL_LIMIT_HEAP)  #: For malloc in kernels.
    printf_bytes = _Limit(raw.ZL_LIMIT_PRINTF)  #: For output between two waits.
    pending_launches = _Limit(raw.ZL_LIMIT_LAUNCHES)  #: How many launches from kernels may be pending.

    def __new__(cls, name: Device | str | None = None) -> Device:
        if isinstance(name, Device):
            return name
        if name is not None:
            return _open(name)
        entered = _entered.get()
        return entered[-1] if entered else _open("")

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def target(self) -> str:
        """What `lower` takes to make code for this device."""
        return self.info.target

    @property
    def free_bytes(self) -> int:
        free = ctypes.c_uint64()
        call(raw.zl_device_memory, self.handle, free, None)
        return free.value

    def wait(self) -> None:
        """Waits for all streams, hands on printf's output, and raises the first failure of a kernel."""
        call(raw.zl_device_wait, self.handle)
        for _ in range(len(_still_used)):
            with contextlib.suppress(IndexError):  # Another thread took the last.
                finish_with(*_still_used.popleft())

    def __enter__(self) -> Device:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        _entered.set(_entered.get()[:-1])
        if failure is None:
            self.wait()

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.name,)

    def __repr__(self) -> str:
        return f"zl.Device({self.name!r})"


def _print(handle: int, text: int, size: int) -> None:
    with callback():
        output = decode(bytes_at(text, size))
        if function := _opened[handle].on_print:
            function(output)
        else:
            print(output, end="")


_print_function = raw.zl_print_function(_print)


@functools.cache
def _open(name: str) -> Device:
    if isinstance(name, int):
        raise TypeError(f"a device is given by its name, such as 'hip:{name}' or 'cpu', not by a number")
    handle = fetch(ctypes.c_void_p, raw.zl_device_open, c_string(name))
    info = raw.zl_device_describe(handle).contents
    device = object.__new__(Device)
    device.handle, device.on_print = handle, None
    device.info = from_struct(
        DeviceInfo,
        info,
        kind=_KINDS.name(info.kind),
        uuid=uuid.UUID(bytes=bytes(info.uuid)),
        hardware=frozenset(_HARDWARE.name(bit) for bit in range(64) if info.hardware >> bit & 1),
    )
    known = _opened.setdefault(handle, device)
    if known is device:
        raw.zl_device_set_print(handle, _print_function, handle)
    else:
        raw.zl_device_free(handle)
    if not name:
        _default.append(known)
    return known


def portable_name(device: Device) -> str:
    """For another process, whose default device stands in for this one's."""
    return "" if device in _default else device.name


def device_names() -> tuple[str, ...]:
    """The devices that can be opened: "hip:0" and on, "cuda:0" and on, then "cpu"."""
    return listed_names(raw.zl_device_enumerate)


def _wait_at_exit(device: Device) -> None:
    if interrupts.giving_up and raw.zl_device_try_drain(device.handle, None) == raw.ZL_ERROR_INTERRUPTED:
        raise KeyboardInterrupt  # The program is ending because a wait for this work was interrupted.
    try:
        device.wait()
    except NoDeviceError:
        pass  # This is a forked child, and the work is its parent's.
    except Error as error:
        print(f"zl: work that was never waited for failed on {device.name}: {error}", file=sys.stderr)


@atexit.register
def _finish() -> None:
    """Queued work may call Python, so it should end while the interpreter is whole."""
    try:
        for device in list(_opened.values()):
            _wait_at_exit(device)
    except BaseException as exception:
        abandon_owners()
        print("zl: interrupted, so the queued work is left unfinished", file=sys.stderr)
        if not isinstance(exception, KeyboardInterrupt):
            raise
    finally:
        interrupts.end()
        for device in list(_opened.values()):
            raw.zl_device_set_print(device.handle, raw.zl_print_function(), None)
