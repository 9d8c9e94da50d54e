"""Each distinct kernel costs a compile, so a run takes a sample of the cases that are marked as many."""

import zlib

import numpy as np
import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--thin", type=float, default=1, help="thins each sample by this factor; 0 takes all cases"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "one_in(count): one in that many of these cases runs")


def seed_of(item):
    return zlib.crc32(item.name.encode())


def pytest_collection_modifyitems(config, items):
    def is_taken(item):
        mark = item.get_closest_marker("one_in")
        return not mark or seed_of(item) % max(round(mark.args[0] * config.getoption("thin")), 1) == 0

    config.hook.pytest_deselected(items=[item for item in items if not is_taken(item)])
    items[:] = filter(is_taken, items)


@pytest.fixture
def rng(request):
    return np.random.default_rng(seed_of(request.node))
