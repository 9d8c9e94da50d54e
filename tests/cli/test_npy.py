"""The .npy files that zl run reads and writes, held against NumPy."""

import io
from pathlib import Path

import numpy as np
import pytest
from programs import HEADER, refusal, write, zl

pytestmark = pytest.mark.usefixtures("scratch")


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + bytes(range(8))


def line(data):
    Path("in put=.npy").write_bytes(data)
    write("nothing.ptx", HEADER + ".entry nothing(.param .u64 x) { ret; }")
    return ["run", "nothing.ptx", "-n1", "--save", "x=out.npy", "x=in put=.npy"]


def passed_through(data):
    zl(*line(data))
    return np.load("out.npy")


@pytest.mark.parametrize("dtype", ["u1", "i1", "<i2", "<u4", "<i8", "<f2", "<f4", "<f8", ">f4", ">i8"])
def test_types(dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    np.testing.assert_array_equal(
        passed_through(saved(array)), array.astype(array.dtype.newbyteorder("=")), strict=True
    )


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (saved(np.array(2.5)), 2.5),
        (saved(np.zeros((0, 3))), np.zeros((0, 3))),
        (saved(np.array([True, False])), [1, 0]),
        (saved(np.array([1 + 2j], ">c8")), [[1, 2]]),
        (saved(np.arange(3), (2, 0)), [0, 1, 2]),
        (saved(np.arange(3), (3, 0)), [0, 1, 2]),
        (with_header('{"shape":( 2L ,) , "fortran_order":True,"descr" : "|u1"}'), [0, 1]),
    ],
    ids=["scalar", "empty", "bool", "complex", "version 2", "version 3", "odd spacing"],
)
def test_odd_files(data, expected):
    result = passed_through(data)
    assert result.shape == np.shape(expected)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a .npy file"),
        (b"1,2,3\n4,5,6\n7,8,9\n", "not a .npy file"),
        (b"PK\3\4" + bytes(30), "zip archive"),
        (b"\x93NUMPY\x09\0" + bytes(30), "version 9"),
        (saved(np.arange(3))[:40], "cut short in its header"),
        (saved(np.arange(3))[:-1], "cut short"),
        (saved(np.ones((2, 3), order="F")), "Fortran order"),
        (saved(np.array(["text"])), "plain numbers"),
        (saved(np.array([None])), "plain numbers"),
        (saved(np.zeros(2, "i4,f4")), "plain numbers"),
        (saved(np.zeros(2, np.longdouble)), "plain numbers"),
        (with_header("{'descr': '<f4', 'fortran_order': False}"), "damaged"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}"), "damaged"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (" + "1," * 99 + ")}"), "damaged"),
        (
            with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}"),
            "cut short",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_files(data, message):
    text = refusal(*line(data))
    assert "in put=.npy" in text
    assert message in text


def test_every_half_prints_and_reads_back():
    halves = np.arange(0x7C01, dtype="u2").view("f2")[::7]
    words = zl(*line(saved(halves)), "--print", "x").stdout.split("=")[1].split()
    np.testing.assert_array_equal(np.array(words, "f8").astype("f2"), halves)
    zl("run", "nothing.ptx", "-n1", "--save", "0=out.npy", f"f16:{len(words)}:{','.join(words)}")
    np.testing.assert_array_equal(np.load("out.npy"), halves)
