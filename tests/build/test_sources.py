"""Rules that the C sources keep, and that no compiler checks."""

import re
from pathlib import Path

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
