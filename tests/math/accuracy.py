#!/usr/bin/env python3
"""Compares each function of the maths library with MPFR, and the devices with each other."""

import argparse
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import gmpy2 as mp
import numpy as np
import zl
from calls import module_of, run
from catalogue import ANY, FUNCTIONS, MODES, TYPES
from inputs import arguments_of

FUNCTIONS_IN_A_KERNEL = 12


def exact_results(function, columns):
    """For each result, its correctly rounded values, and where any value will do."""
    kinds = function.results.lstrip("-")
    reals = [kind for kind in kinds + function.parameters if kind in "fd"]
    context = mp.ieee(32 if reals and reals[0] == "f" else 64)
    context.round = MODES[function.mode]
    exact = [
        [mp.mpfr(x, 53) for x in column.tolist()] if column.dtype.kind == "f" else column.tolist()
        for column in columns
    ]
    with context:
        rows = [function.exact(*each) for each in zip(*exact, strict=True)]
        for kind, values in zip(kinds, zip(*rows, strict=True) if len(kinds) > 1 else [rows], strict=True):
            if kind in "fd":
                rounded = np.array([0 if x is None else float(mp.mpfr(x) * 1) for x in values])
            else:
                rounded = np.array([int(x or 0) % 2**64 for x in values], "u8")
            yield rounded.astype(TYPES[kind]), np.array([x is None for x in values])


def ulps_between(a, b):
    """The steps from one to the other. A wrong integer, NaN or sign of zero is infinitely far."""
    if a.dtype.kind != "f":
        return np.where(a == b, 0, ANY)
    first, second = (np.abs(x).view(f"i{x.itemsize}").astype("i8") for x in (a, b))
    steps = np.where(np.signbit(a) == np.signbit(b), np.abs(first - second), ANY)
    return np.where(np.isnan(a) | np.isnan(b), np.where(np.isnan(a) & np.isnan(b), 0, ANY), steps)


def is_special(x):
    return (x == 0) | ~np.isfinite(x) | (np.abs(x) == 1)


def judge(function, columns, got, want, is_free):
    """The errors in ulps where they are bounded so, and which results are wrong."""
    errors = np.where(is_free, 0, ulps_between(got, want))
    if callable(function.bound):
        ulps, absolute = np.array(
            [function.bound(*each) for each in zip(*(x.tolist() for x in columns), strict=True)]
        ).T
    else:
        ulps, absolute = np.full(len(got), float(function.bound)), np.zeros(len(got))
    if not function.is_approximate:  # C's special cases are exact.
        is_exact = is_special(want) & np.all([is_special(each) for each in columns], axis=0)
        ulps[is_exact] = absolute[is_exact] = 0
    is_wrong = (errors > ulps) & ~((absolute > 0) & (np.abs(got.astype("f8") - want) <= absolute))
    return np.where((absolute > 0) | (ulps == ANY) | (errors == ANY), 0, errors), is_wrong


def complaints(function, columns, is_wrong, got, want, by):
    for i in np.flatnonzero(is_wrong)[[0, -1]] if is_wrong.any() else []:
        given = ", ".join(str(each[i]) for each in columns)
        count = f"{np.count_nonzero(is_wrong)} of {len(got)} differ"
        yield f"WRONG {function.name}({given}) is {got[i]!s} {by[0]}, and {want[i]!s} {by[1]} ({count})"


def check(function, columns, results):
    """Lines to print. `results` has those of each device."""
    worst, lines, first = 0, [], next(iter(results))
    for i, (want, is_free) in enumerate(exact_results(function, columns)):
        for device, outputs in results.items():
            got = outputs[i]
            if device == first or function.is_approximate:
                errors, is_wrong = judge(function, columns, got, want, is_free)
                worst = max(worst, errors.max())
                lines += complaints(function, columns, is_wrong, got, want, (f"on {device}", "by MPFR"))
            else:
                is_wrong = (ulps_between(got, results[first][i]) > 0) & ~is_free
                places = f"on {device}", f"on {first}"
                lines += complaints(function, columns, is_wrong, got, results[first][i], places)
    return [f"{function.name:24} {worst:g} ulp"] * bool(function.bound) + lines


def check_group(options, names):
    functions = [each for each in FUNCTIONS if each.name in names]
    with np.errstate(all="ignore"):
        arguments = [arguments_of(each, options.count, options.seed) for each in functions]
        results = {}
        for device in options.devices:
            with zl.jit(module_of(functions), device) as program:
                results[device] = run(program.get_function("run"), functions, arguments)
        return [
            line
            for i, function in enumerate(functions)
            for line in check(function, arguments[i], {device: each[i] for device, each in results.items()})
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="such as cpu, hip and cuda")
    parser.add_argument("--count", type=int, default=200, help="random arguments for each function")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a regular expression for the functions' names")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = [each.name for each in FUNCTIONS if re.search(options.only, each.name)]
    group_count = -(-len(names) // FUNCTIONS_IN_A_KERNEL)
    groups = [names[i::group_count] for i in range(group_count)]
    failures = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for lines in pool.map(partial(check_group, options), groups):
            failures += sum(line.startswith("WRONG") for line in lines)
            print("".join(f"{line}\n" for line in lines), end="", flush=True)
    print(f"{len(names)} functions on {', '.join(options.devices)}: {'some' if failures else 'none'} wrong")
    return failures > 0 or not names


if __name__ == "__main__":
    sys.exit(main())
