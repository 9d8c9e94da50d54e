"""zl extract and zl flow."""

import json

import pytest
from programs import SAXPY, refusal, zl

pytestmark = pytest.mark.usefixtures("scratch")
TWO = """.version 8.0
.target sm_80
.address_size 64
.global .u32 of_a, of_b;
.func helper() { st.u32 [of_a], 1; }
.entry a() { call helper; }
.entry _Z1bv() { st.u32 [of_b], 2; }
"""


def names(path):
    document = json.loads(zl("inspect", path, "--json").stdout)
    return [each["name"] for key in ("kernels", "functions", "variables") for each in document[key]]


def test_extract(scratch):
    (scratch / "two.ptx").write_text(TWO)
    zl("extract", "two.ptx", "-k", "a", "--rename", "helper=aid", "-o", "a.ptx")
    assert names("a.ptx") == ["a", "aid", "of_a"]
    zl("extract", "two.ptx", "--rename", "a=_Z1bv", "--rename", "b=a", "-o", "swapped.ptx")
    assert names("swapped.ptx")[:2] == ["_Z1bv", "a"]
    assert "already has the name of_b" in refusal("extract", "two.ptx", "--rename", "a=of_b")
    assert 'in a: "x.y" cannot be' in refusal("extract", "two.ptx", "--rename", "a=x.y")
    assert '"c"' in refusal("extract", "two.ptx", "-k", "c")
    assert "OLD=NEW" in refusal("extract", "two.ptx", "--rename", "a", status=2)
    assert "is an input" in refusal("extract", "two.ptx", "-o", "two.ptx", status=2)


def test_flow():
    (function,) = json.loads(zl("flow", SAXPY, "--json").stdout)
    edges = [(block["predecessors"], block["successors"], block["leaves"]) for block in function["blocks"]]
    assert edges == [([], [2, 1], False), ([0], [2], False), ([0, 1], [], True)]
    assert function["blocks"][2]["instructions"] == ["ret;"]
    assert "  0 -> 2;\n  0 -> 1;\n" in zl("flow", SAXPY, "--dot", "-k", "saxpy").stdout
