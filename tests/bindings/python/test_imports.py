"""The package's modules import each other without cycles, wherever in a module the import stands."""

import ast
import graphlib
from pathlib import Path

import pytest
import zl


def imported(module, source):
    """Each name in full, from the package down."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = ["zl", *module.split(".")][: -node.level] if node.level else []
            names = [
                [*start, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names
            ]
        else:
            continue
        yield from (name[1:] for name in names if name[0] == "zl")


def giver(name, sources):
    """A name that is no module stands for the module or the `__init__` that must then give it."""
    places = (".".join(name[:end] + last) for end in range(len(name), -1, -1) for last in ([], ["__init__"]))
    return next(place for place in places if place in sources)


def check_order(sources):
    graph = {
        module: {giver(name, sources) for name in imported(module, source)}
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
    root = Path(zl.__file__).parent
    paths = {".".join(path.relative_to(root).with_suffix("").parts): path for path in root.rglob("*.py")}
    check_order({module: path.read_text() for module, path in paths.items()})
