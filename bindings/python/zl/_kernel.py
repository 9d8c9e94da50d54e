"""A kernel, and its launch."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import overload

from . import raw
from ._arguments import AddressSlot, HostArray, Slot, slot_for
from ._code import BinaryFormat, TextFormat, fetch_format
from ._convert import Dimensions, byte_count, decode, dimensions, from_struct, integer, listed, sized
from ._device import Device
from ._handles import Owner, call, fetch
from ._launcher import CheckedOptions, launcher
from ._parameter import Parameter, read_parameter
from ._stream import Stream, entered_streams, kept_by_captures, note_uses, stream_for_launch, uses_are_noted

_REMEMBERED_COUNTS = 1024


@dataclass(frozen=True)
class Resources:
    shared_bytes: int  #: Static, for a block.
    local_bytes: int  #: For a thread.
    vector_registers: int
    scalar_registers: int
    specialized: bool  #: This variant serves only the block that was asked for.
    slow_path: str  #: Why a scheduler runs its threads, or "".
    vector_spills: int = 0  #: On AMD: the registers' worth of values that lie in local memory.
    scalar_spills: int = 0
    occupancy: int = (
        0  #: Waves on one SIMD, with the block that was asked for or else 256 threads. 0 on the CPU.
    )
    max_occupancy: int = 0  #: The most that a SIMD holds.


class Kernel:
    """An entry point of a program, from `Program.get_function`. Call it to launch it."""

    def __init__(self, program: Owner, handle: int, device: Device) -> None:
        info = raw.zl_kernel_describe(handle).contents
        self.name = decode(info.name)  #: Its symbol.
        self.source_name = decode(info.source_name)  #: Its name in C++, or else its symbol.
        self.device = device
        self.parameters = tuple(
            read_parameter(each.contents) for each in listed(raw.zl_kernel_parameter, handle)
        )
        self.required_block: tuple[int, ...] | None = (  #: Its .reqntid, which a launch takes by default.
            tuple(info.required_block) if info.required_block[0] else None
        )
        self.required_cluster: tuple[int, ...] | None = (  #: Its .reqnctapercluster, likewise.
            tuple(info.required_cluster) if info.required_cluster[0] else None
        )
        self.max_threads: int = info.max_threads  #: In a block.
        self.max_cluster_blocks: int = info.max_cluster_blocks  #: In a cluster.
        self.needs_cluster: bool = info.needs_cluster  #: It or its launch must state a cluster.
        self.grid_counts_clusters: bool = info.grid_counts_clusters  #: A launch gives its grid in clusters.
        self.handle = handle  #: The C handle, lent, for zl.raw or your own C code.
        self._program = program
        self._default_block = tuple(info.default_block) if info.default_block[0] else None
        self._slots = [_slot(each) for each in self.parameters]
        self._checked_options = CheckedOptions()
        self._covers: dict[object, tuple[Dimensions, Dimensions]] = {}
        self._launch_fast = launcher(handle, self._slots, device)

    def __call__(
        self,
        *args: object,
        block: Dimensions | None = None,
        grid: Dimensions = 1,
        shared_bytes: int = 0,
        stream: Stream | None = None,
        cooperative: bool = False,
        cluster: Dimensions | None = None,
        count: Dimensions | None = None,
    ) -> None:
        """Queues the kernel. With In, Out or InOut among the arguments, it also copies those and waits.

        `block`, `grid` and `cluster` are one to three sizes each. `shared_bytes` is dynamic shared memory.
        With `count`, the threads in all, zl chooses the grid, and the block too unless that is given.
        """
        if count is not None:
            if grid != 1:
                raise TypeError("give count= or grid=, not both")
            if (sizes := self._cover(count, block, cluster)) is None:
                return
            block, grid = sizes
        if stream is None and entered_streams.get():
            stream = stream_for_launch(self.device)
        checked = self._checked_options
        try:
            if uses_are_noted:
                note_uses(stream, args)
            if stream is None and not shared_bytes and not cooperative and cluster is None:
                options = checked.plain[block][grid]
            elif kept_by_captures:
                raise KeyError  # A graph may have to keep the arguments.
            else:
                address = None if stream is None else stream._owner.address  # type: ignore[union-attr]
                options = checked.any[block, grid, shared_bytes, address, cooperative, cluster]
            if self._launch_fast(options, args):
                return
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            pass
        # New options, host arrays and every failure take the general path, which words the errors.
        self._launch(args, block, grid, shared_bytes, stream, cooperative, cluster)

    def _cover(
        self, count: Dimensions, block: Dimensions | None, cluster: Dimensions | None
    ) -> tuple[Dimensions, Dimensions] | None:
        """Gives the block and the grid, or None if there are no threads."""
        key = count, block, cluster
        with contextlib.suppress(KeyError, TypeError):  # A list of sizes is no key.
            return self._covers[key]
        counts = list(count) if isinstance(count, Iterable) else [count]
        if not 1 <= len(counts) <= 3:
            raise ValueError(f"count takes one to three sizes, not {len(counts)}")
        threads = (ctypes.c_uint64 * 3)(*(byte_count("count", each) for each in [*counts, 1, 1][:3]))
        if 0 in threads:
            return None
        options = sized(raw.zl_launch_options)
        if block is not None:
            options.block = dimensions("block", block)
        if cluster is not None:
            options.cluster[:] = dimensions("cluster", cluster)
        call(raw.zl_kernel_cover, self.handle, threads, options)
        sizes = tuple(options.block), tuple(options.grid)
        if len(self._covers) >= _REMEMBERED_COUNTS:
            self._covers.clear()
        with contextlib.suppress(TypeError):
            self._covers[key] = sizes
        return sizes

    def _launch(
        self,
        args: tuple[object, ...],
        block: Dimensions | None,
        grid: Dimensions,
        shared_bytes: int,
        stream: Stream | None,
        cooperative: bool,
        cluster: Dimensions | None,
    ) -> None:
        if len(args) != len(self.parameters):
            raise TypeError(self._wrong_count(len(args)))
        values = [self._value(index, arg) for index, arg in enumerate(args)]
        arguments = (raw.zl_arg * len(values))(*(argument for argument, _ in values))
        if (block_sizes := self._default_block if block is None else block) is None:
            raise TypeError(f"a launch of {self.source_name} needs block= or count=")
        if not isinstance(stream, Stream | None):
            raise TypeError(f"stream takes a zl.Stream, not {type(stream).__name__}: see Stream.wrap")
        options = sized(
            raw.zl_launch_options,
            grid=dimensions("grid", grid),
            block=dimensions("block", block_sizes),
            shared_bytes=byte_count("shared_bytes", shared_bytes),
            stream=stream and stream.handle,
            cooperative=cooperative,
        )
        if cluster is not None:
            options.cluster[:] = dimensions("cluster", cluster)
        key = block, grid, shared_bytes, options.stream, cooperative, cluster
        self._checked_options.remember(key, options)
        copies = any(isinstance(arg, HostArray) for arg in args)
        call(raw.zl_run if copies else raw.zl_launch, self.handle, options, arguments, len(arguments))
        if stream is not None:
            stream._keep_in_capture(*args)

    def _value(self, index: int, arg: object) -> tuple[raw.zl_arg, object]:
        """Gives the argument, and what holds its bytes."""
        slot = self._slots[index]
        try:
            if isinstance(arg, HostArray) and isinstance(slot, AddressSlot):
                return arg._argument(slot), arg
            data = ctypes.c_char_p(slot.pack(arg, self.device))
            return raw.zl_arg(ctypes.cast(data, ctypes.c_void_p), slot.size, raw.ZL_ARG_VALUE), data
        except (OverflowError, TypeError, ValueError) as error:
            kind = next(kind for kind in (OverflowError, TypeError, ValueError) if isinstance(error, kind))
            raise kind(f"{self.source_name}: {self._describe(index)}: {error}") from None

    def _describe(self, index: int) -> str:
        parameter = self.parameters[index]
        return f"parameter {index} ({_spelling(parameter)} {parameter.source_name or parameter.name})"

    def _wrong_count(self, count: int) -> str:
        wanted = len(self.parameters)
        detail = f"{self._describe(count)} is missing" if count < wanted else f"it is {self!r}"
        return f"{self.source_name} takes {wanted} argument{'s' * (wanted != 1)}, not {count}: {detail}"

    def prepare(self, block: Dimensions | None = None) -> Resources:
        """Compiles now what the first launch with this block would. None is the variant for any block."""
        resources = sized(raw.zl_resources)
        sizes = None if block is None else dimensions("block", block)
        call(raw.zl_kernel_prepare, self.handle, sizes, resources)
        return from_struct(Resources, resources)

    def resources(self) -> Resources:
        """What the variant for any block uses. Until a large kernel is compiled, these are bounds."""
        resources = sized(raw.zl_resources)
        call(raw.zl_kernel_resources, self.handle, resources)
        return from_struct(Resources, resources)

    @overload
    def emit(self, format: TextFormat, block: Dimensions | None = None) -> str: ...
    @overload
    def emit(self, format: BinaryFormat, block: Dimensions | None = None) -> bytes: ...
    def emit(self, format: str, block: Dimensions | None = None) -> str | bytes:
        """The variant that runs with this block, or the one that was made last, in a format of `zl.emit`.

        "object" is what the device loaded, and "assembly" its instructions, with their source lines.
        """
        sizes = None if block is None else dimensions("block", block)
        return fetch_format(format, raw.zl_kernel_emit, self.handle, sizes)

    def occupancy(self, threads: int, shared_bytes: int = 0) -> int:
        """How many blocks of that many threads one multiprocessor runs at once."""
        launch = integer("threads", threads), byte_count("shared_bytes", shared_bytes)
        return int(fetch(ctypes.c_uint32, raw.zl_kernel_occupancy, self.handle, *launch))

    def cluster_occupancy(self, threads: int, blocks: int, shared_bytes: int = 0) -> int:
        """How many clusters of that many such blocks the whole device runs at once."""
        launch = (
            integer("threads", threads),
            byte_count("shared_bytes", shared_bytes),
            integer("blocks", blocks),
        )
        return int(fetch(ctypes.c_uint32, raw.zl_kernel_cluster_occupancy, self.handle, *launch))

    def __reduce__(self) -> str:
        raise TypeError("a Kernel lives on one device of one process: pickle the Code from zl.lower instead")

    def __repr__(self) -> str:
        return f"<zl.Kernel {self.source_name}({', '.join(map(_spelling, self.parameters))})>"


def _spelling(parameter: Parameter) -> str:
    in_ptx = f"{parameter.bytes} bytes" if parameter.is_array else f".{parameter.type}"
    return parameter.source_type or in_ptx


@functools.lru_cache(maxsize=4096)
def _slot(parameter: Parameter) -> Slot:
    """Parameters that differ only in their names share a slot, and so the dtypes that it has checked."""
    return slot_for(replace(parameter, name="", source_name=""))
