"""zl.profile, and ZL_PROFILE."""

import itertools
import json
import time

import numpy as np
import pytest
import zl

MADE = "compile scale", "load scale"  # NVIDIA's driver compiles a whole module as it is loaded.


def spans(text, category):
    return [event for event in json.loads(text)["traceEvents"] if event.get("cat") == category]


def test_a_trace_has_each_stream_on_a_track_in_order(compilation, tmp_path):
    kernel = zl.jit(compilation).get_function  # Nothing of it is loaded yet.
    streams, x = [zl.Stream(), zl.Stream()], zl.to_device(np.ones(128, np.float32))
    with zl.profile(tmp_path / "trace.json") as profile:
        with pytest.raises(ValueError, match="after its `with` block"):
            profile.table()
        for stream in streams * 3:
            kernel("scale")(x, 0, 2, grid=2, block=(16, 4), stream=stream)
        x.get()
    trace = (tmp_path / "trace.json").read_text()
    assert trace == profile.trace()
    launches = spans(trace, "kernel")
    assert [(each["name"], each["args"]["grid"], each["args"]["block"]) for each in launches] == [
        ("scale", [2, 1, 1], [16, 4, 1])
    ] * 6
    assert len({each["tid"] for each in launches[::2]} | {each["tid"] for each in launches[1::2]}) == 2
    for earlier, later in itertools.pairwise(launches[::2]):
        assert earlier["ts"] + earlier["dur"] <= later["ts"] + 1
    (compiled,) = [each for each in spans(trace, "compile") if each["name"] in MADE]
    assert compiled["ts"] + compiled["dur"] <= launches[0]["ts"]
    (copy,) = spans(trace, "copy")
    assert copy["ts"] + 1 >= max(each["ts"] + each["dur"] for each in launches)
    assert (copy["name"], copy["args"]["bytes"]) == ("copy to host", 512)
    row = profile.rows[0]
    assert (row.activity, row.name, row.calls, row.device) == ("kernel", "scale", 6, zl.Device().name)
    assert row.milliseconds == pytest.approx(sum(each["dur"] for each in launches) / 1000, abs=1e-4)
    assert str(profile).splitlines()[1].split()[2] == "6"


def test_a_host_function_is_in_the_profile():
    with zl.profile() as profile:
        zl.Stream.default().call(lambda: time.sleep(0.02))
    (row,), (span,) = profile.rows, spans(profile.trace(), "call")
    assert (row.activity, row.name, row.calls, span["args"]) == ("call", "host function", 1, {"stream": 0})
    assert row.milliseconds > 15 or zl.Device().info.kind != "cpu"


def test_each_process_of_a_run_writes_its_own_trace(run_script, tmp_path, monkeypatch):
    monkeypatch.setenv("ZL_PROFILE", "a %s.json")
    done = run_script("""
        import os, subprocess, sys
        os.mkdir("elsewhere")
        subprocess.run([sys.executable, "-c", "import zl; zl.to_device([1], 'i4')"], check=True)
        subprocess.run([sys.executable, "-c", "import zl"], check=True)
        os.chdir("elsewhere")
        program.get_function("count")(block=1)
    """)
    assert [each["name"] for each in spans((tmp_path / "a %s.json").read_text(), "kernel")] == ["count"]
    (childs,) = tmp_path.glob("a %s.*.json")
    assert [each["name"] for each in spans(childs.read_text(), "copy")] == ["copy to device"]
    assert done.stderr.count("occupancy") == 2 and "did not end" not in done.stderr


def test_a_trace_that_cannot_be_written_stops_nothing(run_script, monkeypatch):
    monkeypatch.setenv("ZL_PROFILE", "absent/trace.json")
    assert "ZL_PROFILE: cannot write absent/trace.json" in run_script("print(1)").stderr
