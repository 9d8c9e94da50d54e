"""A toolchain that works between the stages: it reads a module, rewrites its LLVM IR, and runs the result.

Its pass turns a dot product into a max-plus product, by replacing each fused multiply-add.
"""

import re
from collections import Counter

import numpy as np
import zl

SOURCE = """
extern "C" __global__ void dot(const float *a, const float *b, float *out, int length) {
    float total = 0;
    for (int k = 0; k < length; k++) total = fmaf(a[threadIdx.x * length + k], b[k], total);
    out[threadIdx.x] = total;
}
"""
MAX_PLUS = """
define internal {0} @max_plus.{1}({0} %a, {0} %b, {0} %total) alwaysinline {{
  %sum = fadd {0} %a, %b
  %larger = fcmp ogt {0} %sum, %total
  %result = select {2} %larger, {0} %sum, {0} %total
  ret {0} %result
}}
"""


def max_plus(ir: str) -> str:
    """The CPU's code works on vectors of threads, so there is one new function for each type."""
    for kind, suffix in set(re.findall(r"declare (float|<\d+ x float>) @llvm\.fma\.(\w+)", ir)):
        ir = re.sub(rf"(call .*)@llvm\.fma\.{suffix}\(", rf"\1@max_plus.{suffix}(", ir)
        ir += MAX_PLUS.format(kind, suffix, kind.replace("float", "i1"))
    return ir


module = zl.parse(zl.compile_cuda(SOURCE))
opcodes = Counter(instruction.opcode for instruction in module.find_function("dot").instructions)
print("the commonest instructions:", opcodes.most_common(4))

ir = zl.emit(module, zl.Device().target, "llvm_text")
dot = zl.load(zl.lower_llvm(max_plus(ir))).get_function("dot")

random = np.random.default_rng(1)
a, b, out = random.random((32, 20), np.float32), random.random(20, np.float32), np.empty(32, np.float32)
dot(zl.In(a), zl.In(b), zl.Out(out), 20, block=32)
np.testing.assert_array_equal(out, (a + b).max(axis=1))
print("the rewritten kernel computes max(a + b)")
