"""The driver and the runtimes give the error codes and the results that NVIDIA's gave."""

import json
from pathlib import Path

import pytest
import scenarios
from programs import BUILD, device

NVIDIA = json.loads((Path(__file__).parent / "nvidia_traces.json").read_text())
LIBRARIES = [str(BUILD / "compat" / name) for name in ("libcuda.so.1", "libcudart.so.12", "libcudart.so.13")]


@pytest.mark.parametrize("chip", ["cpu", "gfx1100"])
@pytest.mark.parametrize("name", scenarios.NAMES)
def test_trace_is_nvidias(name, chip, monkeypatch):
    for variable, value in (device(chip) | {"ZL_CACHE_DIR": "off"}).items():
        monkeypatch.setenv(variable, str(value))
    assert scenarios.play_apart(name, *LIBRARIES) == NVIDIA[name]
