"""The folder in which a wheel holds libzl, the zl command and the drop-in libraries.

It stands apart from the package zl so that the command starts without importing NumPy.
"""

from __future__ import annotations

import importlib.util
import os
import signal
import sys
from pathlib import Path


def bundled(name: str) -> Path | None:
    """Gives a file of the wheel, such as "bin/zl". An editable install keeps those in a second folder."""
    return next((path for folder in __path__ if (path := Path(folder, name)).exists()), None)


def nvrtc_library() -> Path | None:
    """Gives the newest NVRTC that one of NVIDIA's wheels has installed."""
    spec = importlib.util.find_spec("nvidia")
    folders = (spec.submodule_search_locations if spec else None) or ()
    found = [path for folder in folders for path in Path(folder).glob("*/lib/libnvrtc.so.*")]
    return max(found, key=lambda path: path.name, default=None)


def main() -> None:
    """Replaces this process with the zl command."""
    command = bundled("bin/zl")
    if command is None:
        sys.exit("error: this copy of the package holds no zl command\nhint: install it with `pip install .`")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would pass that on.
        signal.signal(number, signal.SIG_DFL)
    if library := nvrtc_library():
        os.environ.setdefault("ZL_NVRTC_LIBRARY", str(library))
    os.execv(command, ["zl", *sys.argv[1:]])
