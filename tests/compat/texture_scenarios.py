"""Scenarios for arrays, textures and surfaces. See scenarios.py.

To record them anew, on a machine with an NVIDIA GPU:
    python3 texture_scenarios.py libcuda.so.1 libcudart.so.12 libcudart.so.13 > nvidia_texture_traces.json
"""

from __future__ import annotations

import ctypes as c
import json
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import scenarios
from memory_scenarios import expect, ints
from tracing import Trace, words

sys.path.append(str(Path(__file__).parent.parent / "conformance"))
from textures import (
    ARRAY,
    CUBE,
    GATHER,
    HOST,
    LAYERED,
    SURFACE,
    array_descriptor,
    copy_side,
    resource_descriptor,
    sampler_descriptor,
    view_descriptor,
)

NAMES: list[str] = []
U8, U16, U32, S8, HALF, FLOAT, PACKED, BC1, BC7, UNORM8X4 = 1, 2, 3, 8, 0x10, 0x20, 0x50, 0x91, 0x9D, 0xC2
AS_INTEGER, NORMALIZED, SRGB, SEAMLESS = 1, 2, 0x10, 0x40
DEVICE = 2
PTX = b""".version 8.0
.target sm_80
.address_size 64
.global .texref image;
.global .texref preset = {filter_mode = linear, addr_mode_0 = mirror, normalized_coords = 1};
.global .surfref canvas;
.global .u32 number;
""" + b"".join(
    b".entry %s(.param .u64 o, .param .u64 h, .param .u64 x) { .reg .b64 %%o, %%h; .reg .b32 %%x, %%d<4>;\n"
    b"ld.param.u64 %%o, [o]; ld.param.u64 %%h, [h]; ld.param.u32 %%x, [x]; mov.b32 %%d0, 7;\n"
    b"%s; st.global.b32 [%%o], %%d0; }\n" % each
    for each in {
        b"fetch": b"tex.2d.v4.u32.s32 {%d0, %d1, %d2, %d3}, [%h, {%x, 0}]",
        b"fetch_image": b"tex.1d.v4.u32.s32 {%d0, %d1, %d2, %d3}, [image, {%x}]",
        b"read_image": b"tex.2d.v4.u32.s32 {%d0, %d1, %d2, %d3}, [image, {%x, 0}]",
        b"load": b"suld.b.1d.b32.trap %d0, [%h, {%x}]",
        b"load_or_zero": b"suld.b.1d.b32.zero %d0, [%h, {%x}]",
        b"store": b"sust.b.1d.b32.trap [%h, {%x}], %d0",
        b"load_canvas": b"suld.b.1d.b32.trap %d0, [canvas, {%x}]",
    }.items()
)


def scenario(function: Callable[[Trace], None]) -> None:
    scenarios.scenario(function)
    NAMES.append(function.__name__)


def runtime_scenario(function: Callable[[Trace], None]) -> None:
    scenarios.runtime_scenario(function)
    NAMES.extend(f"{function.__name__}@{major}" for major in (12, 13))


def array(t: Trace, *size: int, kind: int = U32, channels: int = 1, flags: int = 0) -> int:
    return t.get("Array3DCreate_v2", array_descriptor([*size, 0, 0][:3], kind, channels, flags))


def counting(t: Trace, first: int, flags: int = 0) -> int:
    made = array(t, 8, flags=flags)
    t.MemcpyHtoA_v2(made, 0, ints(*range(first, first + 8)), 32)
    return made


def texture(t: Trace, label: str, resource: bytes, view: bytes | None = None, **sampler: Any) -> None:
    expect(t, label, "TexObjectCreate", words(0), resource, sampler_descriptor(**sampler), view)


def run(t: Trace, module: int, name: str, handle: int = 0, x: int = 0) -> None:
    out = t.zeros(4)
    t.launch(t.get("ModuleGetFunction", module, name.encode()), out, handle, x)
    if not t.CtxSynchronize():
        t.note(name, *t.read(out))


def fetched(t: Trace, name: str, size: int, *args: Any) -> list[int]:
    """The 32-bit words that a call writes to its first argument."""
    found = (c.c_uint32 * (size // 4))()
    getattr(t, name)(found, *args)
    return list(found)


@scenario
def array_shapes(t: Trace) -> None:
    t.start()
    shapes = [
        (0, 0, 0, 0),
        (4, 0, 4, 0),
        (4, 0, 4, LAYERED),
        (4, 4, 0, LAYERED),
        (4, 4, 6, CUBE),
        (4, 5, 6, CUBE),
    ]
    shapes += [(4, 4, 12, CUBE), (4, 4, 12, CUBE | LAYERED), (4, 4, 7, CUBE | LAYERED), (4, 0, 0, GATHER)]
    shapes += [(4, 4, 0, GATHER), (4, 4, 4, GATHER), (4, 4, 4, GATHER | LAYERED), (4, 4, 6, GATHER | CUBE)]
    shapes += [(4, 4, 0, 0x10), (4, 4, 0, 0x20), (4, 4, 0, 0x1000), (1 << 32, 1, 0, 0), (2, 2, 2049, LAYERED)]
    shapes += [(2, 2, 2046, CUBE | LAYERED), (2, 2, 2052, CUBE | LAYERED), (2, 2, 6 * 2049, CUBE | LAYERED)]
    for flags in (0, SURFACE):
        for bits in (14, 15, 16, 17):
            for n in (1 << bits, (1 << bits) + 1):
                shapes += [
                    (n, 0, 0, flags),
                    (n, 1, 0, flags),
                    (1, n, 0, flags),
                    (n, 1, 1, flags),
                    (1, 1, n, flags),
                ]
                shapes += [(n, 0, 1, flags | LAYERED), (1, n, 1, flags | LAYERED), (n, 1, 0, flags | GATHER)]
    for *size, flags in shapes:
        made = words(0)
        expect(t, f"{size} {flags}", "Array3DCreate_v2", made, array_descriptor(size, U8, 1, flags))
        if made[0]:
            t.ArrayDestroy(made[0])
    for kind in (0, 4, U8, FLOAT, PACKED, BC1, 0x97, 0x99, 0x9B, BC7, 0xC0, UNORM8X4):
        codes = (
            t.quietly("Array3DCreate_v2", words(0), array_descriptor([8, 8, 0], kind, n)) for n in range(6)
        )
        t.note(f"format {kind}", *codes)
    for size, flags in (
        ([8, 0, 0], 0),
        ([6, 6, 0], 0),
        ([8, 8, 3], 0),
        ([8, 8, 0], SURFACE),
        ([8, 8, 6], CUBE),
    ):
        expect(
            t,
            f"compressed {size} {flags}",
            "Array3DCreate_v2",
            words(0),
            array_descriptor(size, BC1, 4, flags),
        )


@scenario
def array_handles(t: Trace) -> None:
    t.start()
    flat, deep = array(t, 5, 3, kind=HALF, channels=2, flags=SURFACE), array(t, 5, 3, 2)
    t.note(
        "flat", fetched(t, "ArrayGetDescriptor_v2", 24, flat), fetched(t, "Array3DGetDescriptor_v2", 36, flat)
    )
    t.note("deep", fetched(t, "ArrayGetDescriptor_v2", 24, deep))
    t.Array3DCreate_v2(words(0), None)
    t.Array3DGetDescriptor_v2(None, flat)
    t.Array3DGetDescriptor_v2(words(*[0] * 5), 0)
    t.ArrayDestroy(0)
    t.MipmappedArrayDestroy(0)
    for size, flags, asked in (
        ([9, 4, 0], 0, 0),
        ([9, 4, 0], 0, 99),
        ([2, 2, 9], 0, 9),
        ([4, 4, 9], LAYERED, 9),
    ):
        whole = t.get("MipmappedArrayCreate", array_descriptor(size, U8, 1, flags), asked)
        level, index = words(0), 0
        while not t.MipmappedArrayGetLevel(level, whole, index):
            t.note("level", fetched(t, "Array3DGetDescriptor_v2", 36, level[0]))
            index += 1
        t.MipmappedArrayDestroy(whole)
    t.note(
        "widest",
        *(
            t.get("DeviceGetTexture1DLinearMaxWidth", *each, 0)
            for each in ((U8, 1), (U16, 1), (FLOAT, 1), (FLOAT, 2), (FLOAT, 4), (U8, 3))
        ),
    )
    numbers = [*range(21, 30), 42, 43, *range(45, 50), *range(52, 75), 77]
    t.note("limits", *(t.get("DeviceGetAttribute", number, 0) for number in numbers))


@scenario
def array_copies(t: Trace) -> None:
    t.start()
    line, other, plane, memory = counting(t, 10), counting(t, 20), array(t, 4, 3), t.zeros(256)
    host = ints(*range(64))
    t.MemcpyAtoA_v2(other, 4, line, 8, 8)
    t.MemcpyAtoD_v2(memory, other, 0, 16)
    t.MemcpyDtoA_v2(line, 16, memory, 16)
    t.note("line", fetched(t, "MemcpyAtoH_v2", 32, line, 0, 32))
    for offset, size in ((0, 0), (0, 36), (32, 4), (2, 4), (0, 6), (40, 0)):
        expect(t, f"line {offset} {size}", "MemcpyHtoA_v2", line, offset, host, size)
    t.MemcpyHtoA_v2(0, 0, host, 4)
    for offset, size in ((0, 16), (0, 48), (16, 16), (8, 16), (0, 52)):
        expect(t, f"plane {offset} {size}", "MemcpyHtoA_v2", plane, offset, host, size)
    boxes = [
        ((0, 0, 0), (16, 3, 1)),
        ((4, 1, 0), (8, 2, 1)),
        ((4, 0, 0), (16, 1, 1)),
        ((0, 1, 0), (16, 3, 1)),
    ]
    boxes += [
        ((0, 0, 1), (16, 1, 1)),
        ((0, 0, 0), (16, 1, 2)),
        ((2, 0, 0), (4, 1, 1)),
        ((0, 0, 0), (3, 1, 1)),
    ]
    source = copy_side(HOST, c.addressof(host), 16, rows=3)
    for at, size in boxes[::-1]:
        expect(
            t,
            f"box {at} {size}",
            "Memcpy3D_v2",
            source + copy_side(ARRAY, plane, at=at) + struct.pack("3Q", *size),
        )
    t.Memcpy3D_v2(source + copy_side(ARRAY, 0) + struct.pack("3Q", 4, 1, 1))
    t.Memcpy3D_v2(
        copy_side(ARRAY, array(t, 16, kind=U8)) + copy_side(ARRAY, array(t, 4)) + struct.pack("3Q", 8, 1, 1)
    )
    stream = t.get("StreamCreate", 0)
    batch = words(2, plane, 1, 1, 0, 1, memory, 3, 2, 0, 2, 2, 1, 1)  # Its sizes and places count elements.
    t.Memcpy3DBatchAsync_v2(1, batch, 0, stream)
    t.StreamSynchronize(stream)
    t.note("a batch", t.read(memory, 5))
    t.StreamBeginCapture_v2(stream, 0)
    t.Memcpy3DAsync_v2(
        copy_side(ARRAY, plane) + copy_side(DEVICE, memory, 16, rows=3) + struct.pack("3Q", 16, 3, 1), stream
    )
    graph = t.get("StreamEndCapture", stream, ...)
    t.GraphLaunch(t.get("GraphInstantiateWithFlags", graph, 0), stream)
    t.StreamSynchronize(stream)
    t.note("through a graph", t.read(memory, 12))


@scenario
def texture_resources(t: Trace) -> None:
    t.start()
    memory = t.zeros(1 << 16)
    for offset, size in (
        (0, 64),
        (4, 64),
        (16, 64),
        (512, 64),
        (0, 0),
        (0, 3),
        (0, 6),
        (0, 1 << 17),
        (0, 1 << 31),
    ):
        texture(t, f"linear {offset} {size}", resource_descriptor("linear", memory + offset, FLOAT, 1, size))
    for kind, channels in ((FLOAT, 3), (4, 1), (BC1, 4), (UNORM8X4, 4), (PACKED, 4)):
        texture(
            t, f"linear format {kind} {channels}", resource_descriptor("linear", memory, kind, channels, 64)
        )
    texture(t, "null", resource_descriptor("linear", 0, FLOAT, 1, 64))
    for offset, *sizes in ((0, 8, 8, 32), (32, 8, 8, 32), (0, 4, 8, 16), (0, 8, 1, 1 << 21)):
        texture(t, f"pitch {offset} {sizes}", resource_descriptor("pitch", memory + offset, FLOAT, 1, *sizes))
    texture(t, "no array", resource_descriptor("array", 0))
    texture(t, "no levels", resource_descriptor("mipmap", 0))
    plain = resource_descriptor("array", array(t, 4, 4, kind=FLOAT))
    texture(t, "type", b"\x07" + plain[1:])
    texture(t, "flags", plain[:136] + b"\x01" + plain[137:])
    t.TexObjectCreate(words(0), plain, None, None)
    t.TexObjectCreate(words(0), None, sampler_descriptor(), None)
    expect(t, "surface without the flag", "SurfObjectCreate", words(0), plain)
    expect(
        t,
        "surface of memory",
        "SurfObjectCreate",
        words(0),
        resource_descriptor("linear", memory, FLOAT, 1, 64),
    )
    expect(t, "surface of nothing", "SurfObjectCreate", words(0), resource_descriptor("array", 0))
    whole = t.get("MipmappedArrayCreate", array_descriptor([4, 4, 0], U8, 1, SURFACE), 2)
    expect(t, "surface of levels", "SurfObjectCreate", words(0), resource_descriptor("mipmap", whole))


@scenario
def texture_samplers(t: Trace) -> None:
    t.start()
    samplers: list[dict[str, Any]] = [
        {},
        {"filter": 1},
        {"filter": 1, "flags": AS_INTEGER},
        {"flags": AS_INTEGER},
    ]
    samplers += [
        {"flags": SRGB},
        {"flags": SRGB | AS_INTEGER},
        {"level_filter": 1, "flags": AS_INTEGER},
        {"filter": 2},
    ]
    samplers += [
        {"level_filter": 2},
        {"address": [4, 0, 0]},
        {"address": [0, 0, 4]},
        {"flags": 4},
        {"flags": 0x80},
    ]
    samplers += [
        {"flags": SEAMLESS},
        {"anisotropy": 17},
        {"clamp": [2, 1]},
        {"flags": NORMALIZED, "filter": 1},
    ]
    formats = (
        (U8, 4),
        (U8, 1),
        (S8, 1),
        (U16, 1),
        (U32, 1),
        (FLOAT, 1),
        (UNORM8X4, 4),
        (PACKED, 4),
        (BC1, 4),
        (0x92, 4),
    )
    resources = {
        str(each): resource_descriptor("array", array(t, 4, 4, kind=each[0], channels=each[1]))
        for each in formats
    }
    resources["linear"] = resource_descriptor("linear", t.zeros(64), U8, 1, 64)
    resources["pitch"] = resource_descriptor("pitch", t.zeros(64), U8, 1, 8, 2, 32)
    resources["cube"] = resource_descriptor("array", array(t, 4, 4, 6, kind=U8, flags=CUBE))
    resources["levels"] = resource_descriptor(
        "mipmap", t.get("MipmappedArrayCreate", array_descriptor([4, 4, 0], U8, 1), 2)
    )
    for name, resource in resources.items():
        t.note(
            name,
            *(
                t.quietly("TexObjectCreate", words(0), resource, sampler_descriptor(**s), None)
                for s in samplers
            ),
        )


@scenario
def texture_views(t: Trace) -> None:
    t.start()
    flat = resource_descriptor("array", array(t, 4, 4, channels=2))
    for view in ((0, 4, 4, 0), (0x0E, 4, 4, 0), (0x17, 4, 4, 0), (0x09, 4, 4, 0), (0x0D, 4, 4, 0),
                 (0x0E, 2, 4, 0), (0x0E, 4, 4, 1), (0x0E, 0, 0, 0), (0x19, 16, 16, 0), (0x19, 4, 4, 0),
                 (0x19, 15, 16, 0), (0x1A, 16, 16, 0), (0x23, 4, 4, 0)):  # fmt: skip
        texture(t, f"flat {view}", flat, view_descriptor(*view, 0, 0, 0, 0))
    for ranges in ((0, 1, 0, 0), (1, 1, 0, 0), (0, 0, 0, 1), (0, 0, 1, 1)):
        texture(t, f"flat {ranges}", flat, view_descriptor(0x0E, 4, 4, 0, *ranges))
    floats = resource_descriptor("array", array(t, 4, 4, kind=FLOAT, channels=2))
    texture(t, "blocks of floats", floats, view_descriptor(0x19, 16, 16, 0, 0, 0, 0, 0))
    whole = t.get("MipmappedArrayCreate", array_descriptor([8, 8, 3], FLOAT, 1, LAYERED), 3)
    for view in ((8, 8, 3, 0, 2, 0, 2), (8, 8, 3, 1, 2, 1, 1), (4, 4, 3, 1, 2, 0, 2), (8, 8, 1, 0, 2, 1, 1),
                 (8, 8, 0, 0, 2, 0, 2), (8, 8, 3, 0, 3, 0, 2), (8, 8, 3, 2, 1, 0, 2), (8, 8, 3, 0, 2, 0, 3),
                 (8, 8, 3, 0, 2, 2, 1)):  # fmt: skip
        texture(t, f"levels {view}", resource_descriptor("mipmap", whole), view_descriptor(0x16, *view))
    memory = resource_descriptor("linear", t.zeros(64), FLOAT, 1, 64)
    texture(t, "memory", memory, view_descriptor(0x16, 16, 0, 0, 0, 0, 0, 0))


@scenario
def texture_objects(t: Trace) -> None:
    t.start()
    module, line = t.get("ModuleLoadData", PTX), counting(t, 10, SURFACE)
    resource, view = resource_descriptor("array", line), view_descriptor(0x0D, 8, 0, 0, 0, 0, 0, 0)
    sampler = sampler_descriptor(
        address=[0, 2, 3], flags=AS_INTEGER, anisotropy=20, bias=0.3, clamp=[0.3, 20], border=[1, 2, 3, 4]
    )
    plain, viewed = (t.get("TexObjectCreate", resource, sampler, each) for each in (None, view))
    surface = t.get("SurfObjectCreate", resource)
    t.note("sampler", fetched(t, "TexObjectGetTextureDesc", 104, plain)[:10])
    t.note("views", *(fetched(t, "TexObjectGetResourceViewDesc", 112, each)[:12] for each in (plain, viewed)))
    for name, handle in (("TexObjectGetResourceDesc", plain), ("SurfObjectGetResourceDesc", surface)):
        t.note(name, struct.pack("36I", *fetched(t, name, 144, handle)) == resource)
        t.note("of 0", fetched(t, name, 144, 0)[0])
    run(t, module, "fetch", plain, 3)
    run(t, module, "store", surface, 12)
    run(t, module, "fetch", viewed, 3)
    run(t, module, "load_or_zero", surface, 32)
    for name, handle in (("TexObjectDestroy", plain), ("SurfObjectDestroy", surface)):
        t.note(name, *(t.quietly(name, each) for each in (0, handle, handle, 60000)))


@scenario
def texture_references(t: Trace) -> None:
    t.start()
    module = t.get("ModuleLoadData", PTX)
    for name in (b"absent", b"number", b"canvas"):
        t.get("ModuleGetTexRef", module, name)
    t.get("ModuleGetSurfRef", module, b"image")
    t.ModuleGetGlobal_v2(words(0), words(0), module, b"image")
    image, canvas = t.get("ModuleGetTexRef", module, b"image"), t.get("ModuleGetSurfRef", module, b"canvas")
    t.note("the same", image == t.get("ModuleGetTexRef", module, b"image"))

    def describe(reference: int) -> None:
        fields = ("FilterMode", "Flags", "MipmapFilterMode", "MipmapLevelBias", "MaxAnisotropy")
        pairs = [words(0, 0), words(0, 0)]
        t.TexRefGetFormat(pairs[0], c.byref(pairs[0], 8), reference)
        t.TexRefGetMipmapLevelClamp(pairs[1], c.byref(pairs[1], 8), reference)
        t.note("state", *(t.get(f"TexRefGet{each}", reference) for each in fields), *pairs[0], *pairs[1],
               *(t.get("TexRefGetAddressMode", reference, axis) for axis in range(3)))  # fmt: skip
        t.note(
            "bound",
            *(
                t.get(f"TexRefGet{each}", reference) != 0
                for each in ("Address_v2", "Array", "MipmappedArray")
            ),
        )

    describe(image)
    describe(t.get("ModuleGetTexRef", module, b"preset"))
    t.get("SurfRefGetArray", canvas)
    for name, *args in (("AddressMode", 3, 0), ("Flags", 0x100), ("Format", U8, 3), ("Array", 0, 1),
                        ("MipmapFilterMode", 2), ("MaxAnisotropy", 99)):  # fmt: skip
        expect(t, f"{name} {args}", f"TexRefSet{name}", image, *args)
    t.TexRefSetFlags(0, 0)
    first, second = counting(t, 10), counting(t, 20, SURFACE)
    expect(t, "without the flag", "TexRefSetArray", image, first, 0)
    for each in (first, second):
        t.TexRefSetArray(image, each, 1)
        run(t, module, "read_image", x=2)
    describe(image)
    memory = t.zeros(1024)
    t.MemcpyHtoD_v2(memory, ints(*range(256)), 1024)
    t.note("offset", t.get("TexRefSetAddress_v2", image, memory + 520, 64))
    for x in (0, 17, 18):
        run(t, module, "fetch_image", x=x)
    describe(image)
    t.TexRefSetAddress_v2(None, image, memory + 8, 64)
    t.TexRefSetFormat(image, U8, 1)
    t.TexRefSetFlags(image, AS_INTEGER)
    t.get("TexRefSetAddress_v2", image, memory, 64)
    run(t, module, "fetch_image", x=12)
    for offset, pitch in ((0, 32), (32, 32), (0, 40)):
        expect(
            t,
            f"rows {offset} {pitch}",
            "TexRefSetAddress2D_v3",
            image,
            struct.pack("2Q2I", 8, 2, U32, 1),
            memory + offset,
            pitch,
        )
    describe(image)
    t.get("TexRefSetAddress_v2", image, 0, 0)
    describe(image)
    t.SurfRefSetArray(canvas, first, 0)
    t.SurfRefSetArray(canvas, second, 1)
    t.SurfRefSetArray(canvas, second, 0)
    t.note("its array", t.get("SurfRefGetArray", canvas) == second)
    run(t, module, "load_canvas", x=4)
    t.TexRefDestroy(t.get("TexRefCreate"))


def mistake(name: str, kernel: str, handle: Callable[[Trace], int], x: int = 0) -> None:
    def play(t: Trace) -> None:
        t.start()
        run(t, t.get("ModuleLoadData", PTX), kernel, handle(t), x)

    play.__name__ = name
    scenario(play)


def surface(t: Trace) -> int:
    return t.get("SurfObjectCreate", resource_descriptor("array", counting(t, 10, SURFACE)))


mistake("surface_load_outside", "load", surface, 32)
mistake("surface_store_outside", "store", surface, -4)
mistake("surface_misaligned", "load", surface, 2)
mistake("surface_misaligned_or_zero", "load_or_zero", surface, 2)
mistake("surface_null", "store", lambda _: 0)
mistake("surface_null_or_zero", "load_or_zero", lambda _: 0)
mistake("surface_unknown", "store", lambda _: 777)
mistake("surface_unbound", "load_canvas", lambda _: 0)
mistake("texture_null", "fetch", lambda _: 0)
mistake("texture_unknown", "fetch", lambda _: 777)
mistake("texture_wild", "fetch", lambda _: 0x7F12345ABCDE)
mistake("texture_unbound", "fetch_image", lambda _: 0)


def channels(kind: int, *bits: int) -> Any:
    return ints(*[*bits, 0, 0, 0, 0][:4], kind)


class Extent(c.Structure):
    _fields_ = tuple((name, c.c_size_t) for name in ("width", "height", "depth"))


@runtime_scenario
def runtime_arrays(t: Trace) -> None:
    formats = [
        (kind, *bits)
        for kind in range(4)
        for bits in ((8,), (16, 16), (32,) * 4, (8, 8, 8), (8, 16), (64,), ())
    ]
    formats += [
        (5, 8),
        (5, 16),
        (7, 8, 8, 8, 8),
        (9, 16, 16),
        (16, 16, 16, 16, 16),
        (17, 8, 8, 8, 8),
        (17, 8),
        (18, 8, 8, 8, 8),
    ]
    formats += [
        (23, 8),
        (26, 8, 8),
        (27, 16, 16, 16),
        (30, 8, 8, 8, 8),
        (31, 10, 10, 10, 2),
        (99, 8),
        (1, 0, 8),
    ]
    for each in formats:
        made = words(0)
        code = t.quietly("MallocArray", made, channels(*each), 8, 8, 0)
        t.note(f"format {each}", code, *(fetched(t, "GetChannelDesc", 20, made[0]) if made[0] else ()))
    words32 = channels(1, 32)
    for width, height, flags in (
        (0, 0, 0),
        (0, 4, 0),
        (4, 4, LAYERED),
        (4, 4, CUBE),
        (4, 0, GATHER),
        (1 << 20, 1, 0),
    ):
        expect(t, f"{width} {height} {flags}", "MallocArray", words(0), words32, width, height, flags)
    for *size, flags in ((0, 0, 0, 0), (4, 0, 4, 0), (4, 4, 0, LAYERED), (4, 4, 5, CUBE)):
        expect(t, f"{size} {flags}", "Malloc3DArray", words(0), words32, Extent(*size), flags)
    t.MallocArray(words(0), None, 4, 4, 0)
    t.FreeArray(0)
    t.FreeMipmappedArray(0)
    t.GetChannelDesc(ints(*[0] * 5), 0)
    whole = t.get("MallocMipmappedArray", words32, Extent(8, 4, 3), 9, LAYERED | SURFACE)
    extent, flags = Extent(), words(0)
    t.ArrayGetInfo(None, c.byref(extent), flags, t.get("GetMipmappedArrayLevel", whole, 3))
    t.note("last level", extent.width, extent.height, extent.depth, flags[0])
    t.get("GetMipmappedArrayLevel", whole, 4)
    t.FreeMipmappedArray(whole)
    plane, other, host = (
        t.get("MallocArray", words32, 4, 3, 0),
        t.get("MallocArray", words32, 6, 2, 0),
        ints(*range(64)),
    )
    t.MemcpyToArray(plane, 0, 0, host, 48, 1)
    t.MemcpyToArray(plane, 8, 0, c.byref(host, 80), 28, 1)
    t.Memcpy2DToArray(plane, 4, 1, c.byref(host, 160), 32, 4, 2, 1)
    t.note("plane", fetched(t, "MemcpyFromArray", 48, plane, 0, 0, 48, 2))
    t.MemcpyArrayToArray(other, 0, 0, plane, 0, 0, 48, 3)
    t.Memcpy2DArrayToArray(other, 16, 0, plane, 0, 1, 8, 2, 3)
    t.note("other", fetched(t, "Memcpy2DFromArray", 48, 24, other, 0, 0, 24, 2, 2))
    for args in (
        (0, 0, host, 52, 1),
        (0, 3, host, 4, 1),
        (16, 0, host, 4, 1),
        (0, 0, host, 4, 2),
        (0, 0, host, 4, 0),
    ):
        expect(t, f"flat {args[:2]} {args[3:]}", "MemcpyToArray", plane, *args)
    for args in ((16, 20, 1, 1), (8, 16, 2, 1), (16, 16, 4, 1), (16, 16, 1, 2), (16, 0, 0, 1), (16, 3, 1, 1)):
        expect(t, f"rows {args}", "Memcpy2DToArray", plane, 0, 0, host, *args)
    t.Memcpy2DFromArray(host, 16, plane, 0, 0, 16, 1, 1)
    t.Memcpy2DToArray(0, 0, 0, host, 16, 16, 1, 1)
    deep, found = t.get("Malloc3DArray", words32, Extent(3, 2, 2), 0), ints(*[0] * 4)
    source = [0, 0, 0, 0, c.addressof(host), 12, 3, 2]
    t.Memcpy3D(words(*source, deep, *[0] * 7, 3, 2, 2, 1))
    t.Memcpy3D(words(deep, 1, 0, 1, *[0] * 8, c.addressof(found), 8, 2, 2, 2, 2, 1, 2))
    t.note("box", *found)
    expect(t, "past the pitch", "Memcpy3D", words(*source[:5], 8, 2, 2, deep, *[0] * 7, 3, 2, 2, 1))
    expect(t, "both", "Memcpy3D", words(plane, *source[1:], deep, *[0] * 7, 1, 1, 1, 1))
    expect(t, "direction", "Memcpy3D", words(*source, deep, *[0] * 7, 1, 1, 1, 2))
    small = t.get("MallocArray", channels(1, 8), 16, 4, 0)
    expect(t, "elements differ", "Memcpy3D", words(small, *[0] * 7, deep, *[0] * 7, 1, 1, 1, 3))
    blocks = t.get("MallocArray", channels(17, 8, 8, 8, 8), 8, 8, 0)
    for size in (2, 8, 12):
        expect(
            t, f"blocks {size}", "Memcpy3D", words(*source[:5], 64, 8, 8, blocks, *[0] * 7, size, size, 1, 1)
        )
    t.note("blocks", fetched(t, "Memcpy2DFromArray", 32, 16, blocks, 0, 0, 16, 2, 2))
    for size in (2, 8):
        expect(t, f"rows of blocks {size}", "Memcpy2DToArray", blocks, 0, 0, host, 16, 16, size, 1)
    t.note("widest", t.get("DeviceGetTexture1DLinearMaxWidth", words32, 0))


@runtime_scenario
def runtime_textures(t: Trace) -> None:
    def sampler(linear: int = 0, read: int = 0, srgb: int = 0, normalized: int = 0, levels: int = 0) -> bytes:
        return struct.pack(
            "6i4f3i3f2i", 0, 1, 3, linear, read, srgb, 1, 2, 3, 4, normalized, 2, levels, 0.5, 1, 2, 1, 0
        )

    samplers = [
        sampler(),
        sampler(1),
        sampler(1, 1),
        sampler(0, 1),
        sampler(0, 2),
        sampler(0, 1, 1),
        sampler(0, 0, 1),
    ]
    samplers += [sampler(levels=1), sampler(2, 1)]
    for each in (
        (1, 8),
        (0, 16),
        (1, 32),
        (2, 16),
        (2, 32),
        (5, 8),
        (17, 8, 8, 8, 8),
        (18, 8, 8, 8, 8),
        (27, 16, 16, 16),
    ):
        resource = resource_descriptor("array", t.get("MallocArray", channels(*each), 4, 4, 0))
        t.note(
            f"format {each}",
            *(t.quietly("CreateTextureObject", words(0), resource, s, None) for s in samplers),
        )
    memory = t.get("Malloc", 1024)
    linear = struct.pack("IQ5iQ", 2, memory, 8, 8, 0, 0, 1, 64).ljust(144, b"\0")
    pitched = struct.pack("IQ5i3Q", 3, memory, 32, 0, 0, 0, 2, 8, 2, 32).ljust(144, b"\0")
    for resource, given in (
        (linear, sampler(0, 1)),
        (linear, sampler()),
        (pitched, sampler(1, normalized=1)),
    ):
        handle = t.get("CreateTextureObject", resource, given, None)
        t.note("resource", fetched(t, "GetTextureObjectResourceDesc", 144, handle)[4:16])
        t.note(
            "sampler",
            *(fetched(t, "GetTextureObjectTextureDesc", 72, handle)[i] for i in (*range(6), *range(10, 18))),
        )
        t.DestroyTextureObject(handle)
    t.CreateTextureObject(words(0), linear, sampler(1), None)
    t.CreateTextureObject(words(0), linear, None, None)
    t.CreateTextureObject(words(0), None, sampler(), None)
    t.CreateTextureObject(words(0), resource_descriptor("array", 0), sampler(), None)
    t.CreateTextureObject(
        words(0), struct.pack("IQ5iQ", 2, memory, 7, 0, 0, 0, 1, 64).ljust(144, b"\0"), sampler(), None
    )
    t.CreateSurfaceObject(words(0), linear)
    t.DestroyTextureObject(0)
    t.DestroySurfaceObject(0)
    for flags in (0, SURFACE):
        resource = resource_descriptor("array", t.get("MallocArray", channels(1, 32, 32), 4, 4, flags))
        t.DestroySurfaceObject(t.get("CreateSurfaceObject", resource))
    for read in (0, 1):
        view = view_descriptor(0x19, 16, 16, 0, 0, 0, 0, 0)
        handle = t.get("CreateTextureObject", resource, sampler(0, read), view)
        t.note("view", fetched(t, "GetTextureObjectResourceViewDesc", 112, handle)[:12] if handle else None)


if __name__ == "__main__":
    print(json.dumps({name: scenarios.play_apart(name, *sys.argv[1:]) for name in NAMES}, indent=1))
