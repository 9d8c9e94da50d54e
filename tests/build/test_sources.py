"""Rules that the C sources keep, and that no compiler checks."""

import re
from pathlib import Path

import pytest
from programs import SOURCE

NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")


def sources(*folders):
    return sorted(path for folder in folders for path in (SOURCE / folder).rglob("*.[ch]"))


def code_of(path: Path):
    """The text with comments and literals blanked, so that lines keep their numbers."""
    return NOT_CODE.sub(lambda found: re.sub(r".", " ", found[0]), path.read_text())


def test_a_file_states_its_job_or_its_header_does():
    def states_job(path):
        return path.exists() and path.read_text().startswith(("//", "/*"))

    files = sources("include", "lib", "cli", "compat")
    assert [path for path in files if not states_job(path) and not states_job(path.with_suffix(".h"))] == []


def calls_in(code):
    return set(re.findall(r"\b(\w+)\(", code))


def emitting_functions(texts):
    """The names of the functions that add an instruction, themselves or through others."""
    bodies = {}
    for code in texts:
        for name, body in re.findall(r"^ *\w[^;(){}=]*?\b(\w+)\([^;{}]*\) \{(.*\}$|[\s\S]*?^\})", code, re.M):
            bodies.setdefault(name, set()).update(calls_in(body))
    every = "\n".join(texts)
    found = {f"ir_{name}" for name in re.findall(r"\b(?:BINARY|COMPARE|CAST)\((\w+),", every)}
    found |= {name for name in calls_in(every) if name.startswith("LLVMBuild")} | {"THREAD_FIELD"}
    while more := {name for name, calls in bodies.items() if calls & found} - found:
        found |= more
    return found


def unordered_calls(code, emitting):
    """The offsets of the argument lists in which several arguments add instructions."""
    lists = []  # For each open bracket: its offset, the name before it, and whether each argument emits.
    for token in re.finditer(r"(\w*)\(|[),{}\[\]]", code):
        if token[0][-1] in "({[":
            lists.append((token.start(), token[1], [False]))
        elif token[0] == ",":
            if lists:
                lists[-1][2].append(False)
        else:
            offset, name, arguments = lists.pop()
            if name and sum(arguments) > 1:
                yield offset
            if lists and (name in emitting or any(arguments)):
                lists[-1][2][-1] = True


def test_the_order_of_arguments_cannot_change_the_ir():
    """C leaves that order open, and gcc and clang choose differently."""
    texts = {path: code_of(path) for path in sources("lib/lower") if "runtime" not in path.parts}
    emitting = emitting_functions(list(texts.values()))
    assert list(unordered_calls("ir_add(ir, ir_not(ir, a), zli_ir_id(ir, b))", emitting)) == [0]
    places = [
        f"{path.relative_to(SOURCE)}:{code.count(chr(10), 0, offset) + 1}"
        for path, code in texts.items()
        for offset in unordered_calls(code, emitting)
    ]
    assert places == []


def test_the_page_on_saved_code_names_every_key_and_need():
    text = (SOURCE / "lib/code/metadata.c").read_text()
    tables = text[text.index("#define RECORD") : text.index("typedef struct writer")]
    names = set(re.findall(r'"(\w+)"', tables))
    assert {"slow_path", "grid_sync"} <= names
    assert names - set(re.findall(r"`(\w+)`", (SOURCE / "docs/saved-code.md").read_text())) == set()


def test_the_drop_in_linker_knows_what_the_lowering_supplies():
    supplied = re.findall(
        r'^    \{"(\w+)", "', (SOURCE / "lib/lower/translate/instructions/call.c").read_text(), re.M
    )
    known = re.search(r"names\[\] = \{(.*?)\}", (SOURCE / "compat/driver/undefined.c").read_text(), re.S)[1]
    assert set(re.findall(r"\w+", known)) == set(supplied)


TARGETS = SOURCE / "lib/lower/targets"
FAMILIES = sorted(path.parent.name for path in TARGETS.glob("*/target.c"))
COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|//.*|/\*[\s\S]*?\*/""")


def files_with(pattern, *folders):
    """The files that have it outside their comments."""
    return {
        str(path.relative_to(SOURCE))
        for path in sources(*folders)
        if re.search(pattern, COMMENT.sub(lambda found: found[1] or "", path.read_text()))
    }


@pytest.mark.parametrize("family", FAMILIES)
def test_a_target_states_every_field_that_is_not_optional(family):
    struct = re.search(r"struct target \{\n(.*?)\n\} target;", (TARGETS / "target.h").read_text(), re.S)[1]
    fields = re.findall(r"((?: +///.*\n)*) +\w[^;/]*?(?:\(\*(\w+)\)\([^;]*|(\w+)(?:\[\w+\])?);(.*)", struct)
    required = {hook or fact for above, hook, fact, beside in fields if "Optional" not in above + beside}
    assert {"has_waves", "scopes", "finish"} <= required
    stated = (TARGETS / family / "target.c").read_text().split(f"const target zli_{family}_target")[1]
    assert required - set(re.findall(r"\.(\w+) =", stated)) == set()


def test_shared_code_never_asks_which_target_it_has():
    own = tuple(f"lib/lower/targets/{family}/" for family in FAMILIES)
    symbols = rf"\bzli_({'|'.join(FAMILIES)})_"
    stand_ins = r'FAMILY_|wave_size *(==|!=|>|<=) *1\b|"llvm\.(amdgcn|nvvm|x86)|strcmp\([^;]*triple, *"'
    found = {
        path
        for path in files_with(f"{symbols}(?!block|thread)|{stand_ins}", "lib/lower")
        if not path.startswith(
            (*own, "lib/lower/import/", "lib/lower/lift/")
        )  # They read and write IR for nvptx64.
    }
    assert found == {"lib/lower/targets/target.h", "lib/lower/targets/find.c", "lib/lower/runtime/bitcode.h"}


def test_no_code_compares_the_names_or_numbers_of_chips():
    # These two only look up what a GPU is called: by a Ryzen's model, and for people.
    assert files_with(r'"gfx[\da-f]*"', "lib", "cli", "compat") == {
        "lib/exec/device/machine.c",
        "cli/targets.c",
    }
    assert files_with(r'\w\([^(){};"]*"gfx[\da-f]*"', "lib", "cli", "compat") == set()
    readers = {path for path in files_with(r"processor\.model", "lib") if "/nvptx/" not in path}
    assert readers == {
        "lib/lower/driver/machine.c",  # As part of a key.
        "lib/lower/targets/amdgpu/amdgpu.h",
        "lib/lower/targets/cpu/cpu.h",
        "lib/lower/targets/cpu/target.c",
    }
