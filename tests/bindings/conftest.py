"""ctest sets the environment for these tests: see CMakeLists.txt."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root() -> Path:
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build(root: Path) -> Path:
    return Path(os.environ.get("ZL_BUILD_DIR", root / "build"))
