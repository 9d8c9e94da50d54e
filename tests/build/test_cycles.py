"""The files of lib/exec and of each drop-in library are layers, with no cycle of symbols between them."""

import graphlib
import itertools
import json
import re
from pathlib import Path

import pytest
from programs import BUILD, SOURCE, run


def objects_of(target):
    """By source. The folder itself may also hold the objects of sources that are gone."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if found := re.search(rf" -o (\S*/{target}\.dir/\S+)", entry["command"]):
            yield str(Path(entry["file"]).relative_to(SOURCE)), Path(entry["directory"], found[1])


def cycle_among(objects):
    """Each step of one cycle, with the symbols that make it, or nothing."""
    sources = {str(path): source for source, path in objects.items()}
    homes, needs = {}, {source: [] for source in objects}
    listing = run("nm", "--extern-only", "--print-file-name", "--portability", *sources).stdout
    for path, name, kind in re.findall(r"^(.*): (\S+) (\w)", listing, re.M):
        if kind == "U":
            needs[sources[path]].append(name)
        else:
            homes[name] = sources[path]
    graph = {source: {homes[name] for name in names if name in homes} for source, names in needs.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        files = error.args[1]
        return [
            f"{user} needs {', '.join(name for name in needs[user] if homes.get(name) == used)} of {used}"
            for used, user in itertools.pairwise(files)
        ]
    return []


def test_a_cycle_is_found(scratch):
    for name, other in ["ab", "bc", "ca"]:
        source = f"void {other}(void); void {name}(void) {{ {other}(); }}"
        run("cc", "-c", "-xc", "-", "-o", f"{name}.o", stdin=source)
    assert cycle_among({name: f"{name}.o" for name in "ab"}) == []
    steps = cycle_among({name: f"{name}.o" for name in "abc"})
    assert sorted(steps) == ["a needs b of b", "b needs c of c", "c needs a of a"]


@pytest.mark.parametrize("target", ["zl_exec", "zl_compat_cuda", "zl_compat_cudart12", "zl_compat_cudart13"])
def test_no_files_need_each_other(target):
    objects = dict(objects_of(target))
    assert len(objects) > 5
    assert cycle_among(objects) == []
