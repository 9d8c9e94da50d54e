"""The generator that names the parameters in a table of calls."""

from pathlib import Path

import pytest
from programs import SOURCE, run, setting


def generate(table, status=0):
    Path("calls.def").write_text(table)
    options = ["-DTABLE=calls.def", "-DOUTPUT=calls.inc", "-DCOLUMNS=CALL=2"]
    return run(setting("CMAKE_COMMAND"), *options, "-P", SOURCE / "compat/common/rows.cmake", status=status)


def test_a_call_may_have_any_number_of_parameters(scratch):
    generate(f"""/* CALL(name, result, types...); */
        CALL(none, int) // CALL(gone, int)
        #if 1
        CALL(many, int, const char *,
             {", ".join(["unsigned long"] * 29)})
        #endif
        COPIED(a, b)""")
    numbers = [str(number) for number in range(2, 31)]
    Path("calls.c").write_text(f"""#include <stdio.h>
        #define none_body() puts("none")
        #define many_body(...) printf(__VA_ARGS__)
        #define COPIED(a, b) static const int a = 0;
        #define CALL(name, result, declared, passed) result name declared {{ return name##_body passed; }}
        #include "calls.inc"
        int main(void) {{ none(); many("{" %lu" * 29}", {", ".join(numbers)}); return a; }}""")
    run("cc", "calls.c", "-o", "calls")
    assert run("./calls").stdout.split() == ["none", *numbers]


@pytest.mark.parametrize(
    ("table", "words"), [("CALL(short)", "needs 2 columns"), ("CALL(f, int, void (*)(int))", "is not a row")]
)
def test_a_bad_row_is_refused(table, words, scratch):
    assert words in " ".join(generate(table, status=1).stderr.split())
