"""Data that one block passes to another arrives, with no read that the simulator finds stale.

stale/CHIP.s is the control: zl 0.1's assembly for those of these kernels whose reads the caches break.
The same launches must fault on it, or they would prove nothing.
"""

import re
from pathlib import Path

import hip
import numpy as np
import pytest
import zl

FOLDER = Path(__file__).parent / "stale"
OLD, NEW, BLOCKS, THREADS = 5, 42, 64, 32
READERS = ["relaxed_fence", "spin_fence", "spin_vote_fence", "poll_then_cg", "test_once", "wide_acquire"]

# The simulator runs one kernel at a time, so a block of the same grid is the writer. It is the first that starts
# late: some readers have by then loaded the old data, and others have not yet looked at the flag. The test of
# data[0] keeps LLVM from moving the first load below the flag's, which would leave the line cold.
PARAMETERS = "ld.param.u64 %o,[out];"
WRITER = f"""
  .reg .u32 %who; .reg .pred %other;
  mov.u32 %who,%ctaid.x; setp.ne.u32 %other,%who,3; @%other bra READ;
  mov.u32 %who,%tid.x; setp.ne.u32 %other,%who,0; @%other ret;
  mov.u32 %who,{NEW};
  {"".join(f"st.global.v4.u32 [%d+{at}],{{%who,%who,%who,%who}};" for at in range(0, 4 * THREADS, 16))}
  fence.acq_rel.gpu;
  st.relaxed.gpu.global.u32 [%f],1;
  ret;
READ:
  ld.global.u32 %who,[%d]; setp.eq.u32 %other,%who,0; @%other ret;"""

# Kernel: the cache that breaks it in the control.
FAULTS = {
    "gfx942": {"test_once": "scalar", "wide_acquire": "scalar", "poll_then_cg": "L1", "chain": "its own L2"},
    "gfx1100": {"spin_vote_fence": "scalar", "test_once": "scalar", "wide_acquire": "scalar"},
}.get(hip.CHIP, {})


def module():
    readers = (FOLDER / "acquire_scalar.ptx").read_text().replace(PARAMETERS, PARAMETERS + WRITER)
    return readers + (FOLDER / "cg_flag.ptx").read_text().partition(".address_size 64")[2]


def arguments(name):
    if name == "chain":
        return [np.zeros(BLOCKS + 1, "u8")]
    return [np.zeros(4, "u4"), np.full(THREADS, OLD, "u4"), np.zeros(4, "u4")]


def run(name):
    arrays = arguments(name)
    zl.jit(module()).get_function(name)(*map(zl.InOut, arrays), grid=BLOCKS, block=THREADS)
    return arrays[-1]


@pytest.mark.parametrize("name", READERS)
def test_a_reader_that_saw_the_flag_sees_the_data(name):
    before, after = run(name)[:2]
    assert before in (OLD, NEW)
    assert after == NEW


def test_each_block_sees_its_neighbours_word():
    assert run("chain").tolist() == [0] + [2] * BLOCKS


@pytest.mark.parametrize(("name", "cache"), FAULTS.items())
def test_the_control_faults(name, cache):
    control = hip.load(hip.link(hip.assemble((FOLDER / f"{hip.CHIP}.s").read_text())))
    with hip.messages() as printed:
        hip.launch(control, name, *map(hip.upload, arguments(name)), grid=BLOCKS, block=THREADS)
        assert hip.status("hipDeviceSynchronize") == "hipErrorLaunchFailure"
    assert re.search(f"kernel {name} on {hip.CHIP}: stale read at 0x.* {cache} cache", printed[0])
