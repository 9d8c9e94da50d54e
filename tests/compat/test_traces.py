"""The driver and the runtimes give the error codes and the results that NVIDIA's gave."""

import json
from pathlib import Path

import graph_scenarios
import pytest
import scenarios
from programs import BUILD, device

NVIDIA = json.loads((Path(__file__).parent / "nvidia_traces.json").read_text())
NVIDIA |= json.loads((Path(__file__).parent / "nvidia_graph_traces.json").read_text())
LIBRARIES = [str(BUILD / "compat" / name) for name in ("libcuda.so.1", "libcudart.so.12", "libcudart.so.13")]


@pytest.mark.parametrize("chip", ["cpu", "gfx1100"])
@pytest.mark.parametrize("name", scenarios.NAMES + graph_scenarios.NAMES)
def test_trace_is_nvidias(name, chip, monkeypatch):
    if name == "graph_user_objects" and chip != "cpu":
        pytest.skip(
            "the simulator runs a callback on the thread that waits, so it cannot wait for that thread"
        )
    for variable, value in (device(chip) | {"ZL_CACHE_DIR": "off"}).items():
        monkeypatch.setenv(variable, str(value))
    assert scenarios.play_apart(name, *LIBRARIES) == NVIDIA[name]
