"""Elementwise kernels, reductions and scans from C expressions. They take PyCUDA's arguments."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from ._array import Array
from ._convert import expect
from ._elementwise import copied
from ._operands import Operands
from ._signature import BLOCK_THREADS, Generated, c_type, declarations, quoted
from ._stream import Stream
from ._view import device_dtype

_MOST_BLOCKS = 1 << 22
_THREAD_ITEMS = 8
_TILE_ITEMS = BLOCK_THREADS * _THREAD_ITEMS

# A block has a tile, and each thread a run of it. Operands are only ever combined in their order, and no
# neutral element pads a tile.
_TILES = f"""
#define ZL_TILE                                                                                   \\
    __shared__ __align__(16) char zl_bytes[{BLOCK_THREADS} * sizeof(zl_type)];                    \\
    zl_type *zl_sums = (zl_type *)zl_bytes;                                                       \\
    const int zl_me = threadIdx.x;                                                                \\
    const long long zl_first = ((long long)blockIdx.x * {BLOCK_THREADS} + zl_me) * {_THREAD_ITEMS}; \\
    if (zl_first < zl_count) {{                                                                   \\
        zl_type zl_sum = zl_read(zl_first);                                                       \\
        for (int zl_k = 1; zl_k < {_THREAD_ITEMS} && zl_first + zl_k < zl_count; zl_k++)          \\
            zl_sum = zl_combine(zl_sum, zl_read(zl_first + zl_k));                                \\
        zl_sums[zl_me] = zl_sum;                                                                  \\
    }}

// Gives thread 0 its tile's total, or null if the tile is empty.
template <class zl_Read> __device__ const zl_type *zl_reduce(zl_Read zl_read, long long zl_count) {{
    ZL_TILE
    for (int zl_step = 1; zl_step < {BLOCK_THREADS}; zl_step *= 2) {{
        __syncthreads();
        if (zl_me % (2 * zl_step) == 0 && zl_first + zl_step * {_THREAD_ITEMS} < zl_count)
            zl_sums[zl_me] = zl_combine(zl_sums[zl_me], zl_sums[zl_me + zl_step]);
    }}
    return zl_count ? zl_sums : 0;
}}
"""

# `zl_before` is the inclusive scan of the tiles' totals. An exclusive scan starts from the neutral element.
_SCAN = f"""
template <class zl_Read, class zl_Write>
__device__ void zl_scan(zl_Read zl_read, zl_Write zl_write, long long zl_count, const zl_type *zl_before,
                        bool zl_exclusive) {{
    ZL_TILE
    for (int zl_step = 1; zl_step < {BLOCK_THREADS}; zl_step *= 2) {{
        const bool zl_adds = zl_me >= zl_step && zl_first < zl_count;
        __syncthreads();
        const zl_type zl_sum = zl_adds ? zl_combine(zl_sums[zl_me - zl_step], zl_sums[zl_me]) : zl_neutral();
        __syncthreads();
        if (zl_adds) zl_sums[zl_me] = zl_sum;
    }}
    __syncthreads();
    if (zl_first >= zl_count) return;
    zl_type zl_sum = zl_neutral();
    bool zl_has_sum = zl_exclusive;
    auto zl_add = [&](zl_type zl_next) {{
        zl_sum = zl_has_sum ? zl_combine(zl_sum, zl_next) : zl_next;
        zl_has_sum = true;
    }};
    if (blockIdx.x) zl_add(zl_before[blockIdx.x - 1]);
    if (zl_me) zl_add(zl_sums[zl_me - 1]);
    for (int zl_k = 0; zl_k < {_THREAD_ITEMS} && zl_first + zl_k < zl_count; zl_k++) {{
        const zl_type zl_earlier = zl_sum;
        zl_add(zl_read(zl_first + zl_k));
        zl_write(zl_first + zl_k, zl_exclusive ? zl_earlier : zl_sum);
    }}
}}
"""


def _variables(arguments: str, **values: str) -> str:
    """Declares those whose names no argument has."""
    taken = {each.name for each in declarations(arguments)}
    return "".join(
        f"const long long {name} = {value}; (void){name};"
        for name, value in values.items()
        if name not in taken
    )


def _literal(value: object) -> str:
    """C's spelling of a number. Text stays as it is."""
    if isinstance(value, complex | np.complexfloating):
        return f"zl_type({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, int | np.integer) and value == -(2**63):
        return f"({int(value) + 1} - 1)"
    words = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN", "True": "true", "False": "false"}
    return words.get(str(value), str(value))


def _tiles_of(count: int) -> int:
    return max(1, -(-count // _TILE_ITEMS))


def _algebra(dtype: np.dtype[Any], preamble: str, what: str, expression: str, neutral: object) -> str:
    """Defines zl_type, zl_combine and zl_neutral."""
    start = "zl_type();" if neutral is None else quoted("neutral", _literal(neutral), ";")
    return f"""{quoted("preamble", preamble)}
        typedef {c_type(dtype)} zl_type;
        static_assert(sizeof(zl_type) == {dtype.itemsize}, "the C type and the dtype differ in size");
        static __device__ zl_type zl_combine(zl_type a, zl_type b) {{
            return {quoted(what, expression, ";")}
        }}
        static __device__ __forceinline__ zl_type zl_neutral() {{ return {start} }}
        {_TILES}"""


def _no_allocator(allocator: object) -> None:
    if allocator is not None:
        raise TypeError("zl takes arrays from its own pool, so leave allocator out")


class ElementwiseKernel:
    """Runs the C statements `operation` for each index `i` below `n`, the size of the first array.

    `arguments` is a C parameter list, and `options` are nvcc's flags. `preamble` comes before the kernel, and
    each thread runs `loop_prep` before its elements and `after_loop` after them. `keep` has no effect.
    """

    def __init__(
        self,
        arguments: str,
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Sequence[str] | None = None,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        variables = _variables(
            arguments,
            n="zl_size",
            tid="threadIdx.x",
            cta_start=f"(long long)blockIdx.x * {BLOCK_THREADS}",
            total_threads=f"(long long)gridDim.x * {BLOCK_THREADS}",
        )
        body = f"""{variables} {{ {quoted("loop_prep", loop_prep, ";")}
            for (long long zl_k = (long long)blockIdx.x * {BLOCK_THREADS} + threadIdx.x; zl_k < zl_count;
                 zl_k += (long long)gridDim.x * {BLOCK_THREADS}) {{
                const long long i = zl_start + zl_k * ZL_STEP; (void)i;
                {quoted("operation", operation, ";")}
            }}
            {quoted("after_loop", after_loop, ";")} }}"""
        extra = dict.fromkeys(("zl_size", "zl_start", "zl_step", "zl_count"), "long long")
        code, head = f"{loop_prep}\n{operation}\n{after_loop}", quoted("preamble", preamble)
        self._kernel = Generated(name, arguments, code, options, head=head, extra=extra, body=body)
        self._kernel.compile("#define ZL_STEP 1")

    def __call__(
        self,
        *args: object,
        range: builtins.slice | builtins.range | None = None,
        slice: builtins.slice | None = None,
        stream: Stream | None = None,
    ) -> None:
        """Queues the kernel. `range` gives the values of `i` as they are, and `slice` cuts them to size."""
        work, size = self._kernel.start(args, stream)
        if range is not None and slice is not None:
            raise TypeError("give range= or slice=, not both")
        if range is None:
            whole = builtins.range(size)
            indices = whole if slice is None else whole[expect("slice", slice, builtins.slice)]
        elif isinstance(range, builtins.slice | builtins.range):
            step = 1 if range.step is None else operator.index(range.step)
            first, last = (0, size) if step > 0 else (size - 1, -1)
            start, stop = (
                first if range.start is None else range.start,
                last if range.stop is None else range.stop,
            )
            indices = builtins.range(start, stop, step)
        else:
            raise TypeError(f"range takes a slice, not {type(range).__name__}")
        self._kernel.check_reach(args, indices)
        blocks = min(max(1, -(-len(indices) // BLOCK_THREADS)), _MOST_BLOCKS)
        switches = f"#define ZL_STEP {1 if indices.step == 1 else 'zl_step'}"
        self._kernel.launch(work, args, (size, indices.start, indices.step, len(indices)), blocks, switches)


class ReductionKernel:
    """Combines `map_expr` of each index `i` by `reduce_expr` of `a` and `b`, starting from `neutral`.

    `reduce_expr` must be associative, and need not commute. The default `arguments` are one array of
    `dtype_out` named `in`, and the default `map_expr` is the first array's element.
    """

    def __init__(
        self,
        dtype_out: DTypeLike,
        neutral: object,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: str | None = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Sequence[str] | None = None,
        preamble: str = "",
        allocator: None = None,
    ) -> None:
        _no_allocator(allocator)
        self.dtype_out = device_dtype(dtype_out)
        if arguments is None:
            arguments = f"const {c_type(self.dtype_out)} *in"
        if map_expr is None:
            map_expr = f"{next(each.name for each in declarations(arguments) if each.is_vector)}[i]"
        # Later passes read the totals of the pass before, and the last one brings in the neutral element.
        body = f"""{_variables(arguments, n="zl_size")}
            const zl_type *zl_total = zl_reduce([&](long long i) -> zl_type {{
                if (zl_earlier) return zl_earlier[i];
                return {quoted("map_expr", map_expr, ";")}
            }}, zl_size);
            if (threadIdx.x) return;
            if (gridDim.x > 1) zl_totals[blockIdx.x] = *zl_total;
            else *zl_totals = zl_total ? zl_combine(zl_neutral(), *zl_total) : zl_neutral();"""
        head = _algebra(self.dtype_out, preamble, "reduce_expr", reduce_expr, neutral)
        extra = {"zl_size": "long long", "zl_earlier": "const zl_type *", "zl_totals": "zl_type *"}
        self._kernel = Generated(name, arguments, map_expr, options, head=head, extra=extra, body=body)
        self._kernel.compile()

    def __call__(
        self, *args: object, stream: Stream | None = None, out: Array | None = None, allocator: None = None
    ) -> Array:
        """Gives an array with no axes, or `out`, which has one element of `dtype_out`."""
        _no_allocator(allocator)
        work, count = self._kernel.start(args, stream)
        self._kernel.check_reach(args, range(count))
        if out is None:
            out = work.new(Array, (), self.dtype_out)
        else:
            _check_array("out", out, self.dtype_out, 1)
            out._check_writeable()
        earlier = None
        while earlier is not out:
            tiles = _tiles_of(count)
            totals = out if tiles == 1 else work.new(Array, (tiles,), self.dtype_out)
            self._kernel.launch(work, args, (count, earlier, totals), tiles)
            earlier, count = totals, tiles
        return out


def _check_array(what: str, array: Array, dtype: np.dtype[Any], size: int | None = None) -> None:
    if expect(what, array, Array).dtype != dtype:
        raise TypeError(f"{what} must have {dtype}, not {array.dtype}")
    if size is not None and array.size != size:
        raise ValueError(f"{what} has {array.size} elements, and must have {size}")


class ScanKernel:
    """Gives each element `scan_expr` of all up to it, in C order. With `exclusive` it is of all before it.

    `scan_expr` of `a` and `b` must be associative, and need not commute. An exclusive scan starts with
    `neutral`.
    """

    exclusive = False

    def __init__(
        self,
        dtype: DTypeLike,
        scan_expr: str,
        neutral: object = None,
        name_prefix: str = "scan",
        options: Sequence[str] | None = None,
        preamble: str = "",
        devices: object = None,
        *,
        exclusive: bool = False,
    ) -> None:
        self.dtype, self.exclusive = device_dtype(dtype), exclusive or self.exclusive
        if self.exclusive and neutral is None:
            raise ValueError("an exclusive scan needs neutral, which is its first result")
        head = _algebra(self.dtype, preamble, "scan_expr", scan_expr, neutral) + _SCAN
        body = """auto zl_read = [&](long long zl_at) { return zl_in[zl_at]; };
            auto zl_write = [&](long long zl_at, zl_type zl_value) { zl_out[zl_at] = zl_value; };
            if (!zl_only_totals) return zl_scan(zl_read, zl_write, zl_size, zl_totals, zl_exclusive);
            const zl_type *zl_total = zl_reduce(zl_read, zl_size);
            if (!threadIdx.x) zl_totals[blockIdx.x] = *zl_total;"""
        extra = {
            "zl_size": "long long",
            "zl_totals": "zl_type *",
            "zl_only_totals": "int",
            "zl_exclusive": "int",
        }
        arguments = "const zl_type *zl_in, zl_type *zl_out"
        self._kernel = Generated(name_prefix, arguments, "", options, head=head, extra=extra, body=body)
        self._kernel.compile()

    def __call__(
        self,
        input_ary: Array,
        output_ary: Array | Literal["new"] | None = None,
        allocator: None = None,
        stream: Stream | None = None,
    ) -> Array:
        """Scans in place, or into `output_ary`, or with "new" into a new array. Gives the results' array."""
        _no_allocator(allocator)
        _check_array("input_ary", input_ary, self.dtype)
        work = Operands(input_ary.device, stream)
        if isinstance(output_ary, str) and output_ary == "new":
            output_ary = work.new(Array, input_ary.shape, self.dtype)
        out: Any = input_ary if output_ary is None else output_ary
        _check_array("output_ary", out, self.dtype, input_ary.size)
        work.check_device(out)
        out._check_writeable()
        if out._overlaps(input_ary) and not out._is_same(input_ary):
            input_ary = copied(work, input_ary)
        self._scan(work, input_ary, out, self.exclusive)
        return out  # type: ignore[no-any-return]

    def _scan(self, work: Operands, source: Array, out: Array, exclusive: bool) -> None:
        tiles, totals = _tiles_of(source.size), None
        if tiles > 1:
            totals = work.new(Array, (tiles,), self.dtype)
            self._kernel.launch(work, (source, out), (source.size, totals, 1, 0), tiles)
            self._scan(work, totals, totals, False)
        self._kernel.launch(work, (source, out), (source.size, totals, 0, int(exclusive)), tiles)


class InclusiveScanKernel(ScanKernel):
    """PyCUDA's name for a ScanKernel."""


class ExclusiveScanKernel(ScanKernel):
    """A ScanKernel with `exclusive`."""

    exclusive = True
