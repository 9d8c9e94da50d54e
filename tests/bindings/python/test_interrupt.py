"""Ctrl-C ends each kind of wait for a kernel that never ends, and then the process."""

import signal
import subprocess
import sys

import pytest
import zl

START = '''
import os, signal, threading, time, weakref, numpy as np, zl
signal.signal(signal.SIGINT, signal.default_int_handler)
spin = zl.jit("""
.version 8.0
.target sm_80
.address_size 64
.visible .entry spin(.param .u64 flag) {
    .reg .u64 %at; .reg .u32 %seen; .reg .pred %p;
    ld.param.u64 %at, [flag];
AGAIN:
    red.global.add.u32 [%at+4], 1; // The simulator ends a kernel that changes nothing.
    ld.volatile.global.u32 %seen, [%at]; setp.eq.u32 %p, %seen, 0; @%p bra AGAIN;
    ret;
}""").get_function("spin")
spin.prepare(1)
flag, host = zl.zeros(2, "u4"), np.zeros(2, "u4")
def press():
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    timer.daemon = True
    timer.start()
'''

WAITS = {
    "get": "spin(flag, block=1); flag.get()",
    "a stream": "with zl.Stream(independent=True) as s: spin(flag, block=1, stream=s)",
    "an event": "spin(flag, block=1); zl.Event().record().wait()",
    "host arrays": "spin(zl.InOut(host), block=1)",
    "a free": "spin(flag.data_ptr(), block=1); del flag; time.sleep(60)",
}


def play(script):
    return subprocess.run([sys.executable, "-c", START + script], capture_output=True, text=True, timeout=50)


@pytest.mark.parametrize("wait", WAITS.values(), ids=list(WAITS))
def test_one_press_ends_the_program(wait):
    done = play(f"press()\n{wait}")
    assert done.returncode == -signal.SIGINT and "Exception ignored" not in done.stderr, done.stderr


def test_the_wait_at_exit():
    done = play("spin(flag, block=1); del spin; press()")  # Dropping the program does not wait for good.
    assert (done.returncode, done.stderr) == (0, "zl: interrupted, so the queued work is left unfinished\n")


def test_host_memory_outlives_an_interruption():
    if zl.Device().info.kind != "cpu":
        pytest.skip("only the CPU's queue is sure to fill, and its kernel to see the host's store")
    done = play("""
shared, alive = zl.register(host), weakref.ref(host)
press()
try:
    while True: spin(shared, block=1)
except KeyboardInterrupt:
    del shared, host
alive()[0] = 1
zl.Device().wait()
assert alive() is None
""")
    assert (done.returncode, done.stderr) == (0, "")
