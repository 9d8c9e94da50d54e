"""The package's modules import each other without cycles, wherever in a module the import stands."""

import ast
import graphlib
from pathlib import Path

import pytest
import zl


def imported(source):
    """A name that is no module of the package stands for `__init__`, which must then give it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = ".".join(filter(None, ["zl" if node.level else "", node.module]))
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from ([*name.split("."), "__init__"][1] for name in names if name.split(".")[0] == "zl")


def check_order(sources):
    graph = {
        module: {name if name in sources else "__init__" for name in imported(source)}
        for module, source in sources.items()
    }
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "back",
    ["def f():\n from .a import x", "if TYPE_CHECKING:\n from . import a", "import zl.a", "from zl import X"],
)
def test_a_cycle_is_found(back):
    with pytest.raises(graphlib.CycleError):
        check_order({"__init__": "from .a import X", "a": "from .b import y", "b": back})


def test_the_package_has_no_cycle():
    check_order({path.stem: path.read_text() for path in Path(zl.__file__).parent.glob("*.py")})
