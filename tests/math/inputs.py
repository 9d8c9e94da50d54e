"""Seeded arguments for a function: every mix of special values, then random ones near its hard cases."""

import itertools
import zlib

import numpy as np
from catalogue import TYPES

# Of j0, j1, y0, y1 and lgamma, where a relative error is hardest to keep.
ZEROS = [2.404825557695773, 5.520078110286311, 3.8317059702075125, 7.015586669815619, 0.8935769662791675]
ZEROS += [3.957678419314858, 7.086051060301773, 2.197141326031017, 5.429681040794135, -2.4570247382208006]
# Of each type, the number that is nearest to a multiple of pi / 2.
NEAR_QUARTER_TURNS = {"f": 16367173 * 2.0**72, "d": 6381956970095103 * 2.0**797}


def special(kind, function):
    """Fewer, the more parameters there are."""
    if kind not in "fd":
        limits = np.iinfo(TYPES[kind])
        values = [
            0,
            1,
            limits.max,
            limits.min or limits.max // 2 + 1,
            2,
            3,
            128,
            -1 % 2**limits.bits,
            -3,
            -149,
        ]
        return np.array([x % 2**limits.bits for x in values], f"u{limits.bits // 8}").view(TYPES[kind])
    facts = np.finfo(TYPES[kind])
    sizes = [0, np.inf, 1, facts.smallest_subnormal, facts.max, 0.5, 2, 3, facts.tiny, 2.5, 1 - facts.epsneg]
    sizes += [
        0.5 - facts.epsneg / 2,
        1 + facts.eps,
        1 / facts.eps + 1,
        2**31,
        2.0**63,
        NEAR_QUARTER_TURNS[kind],
    ]
    sizes = sizes[: {1: None, 2: 8, 3: 3}.get(len(function.parameters), 2 if not function.takes_array else 1)]
    return np.array([np.nan, *sizes, *(-float(x) for x in sizes)], TYPES[kind])


def reals(random, kind, span, count):
    facts = np.finfo(TYPES[kind])

    def scales(most):
        return random.uniform(-1, 1, count) * 2.0 ** -random.uniform(0, most, count)

    uniform = random.uniform(*span, count)
    landmarks = [
        np.rint(uniform * 2) / 2,
        np.rint(uniform) * np.pi / 2,
        random.choice([1, 1, -1, 2, *span], count),
    ]
    landmark = np.choose(random.integers(0, 4, count), [*landmarks, random.choice(ZEROS, count)])
    kinds = [uniform, uniform, scales(3) * 4, uniform * scales(30), 1 / scales(facts.nmant)]
    kinds += [landmark * (1 + scales(facts.nmant + 4)), scales(facts.nmant) * float(facts.tiny) * 16]
    kinds = [each.astype(facts.dtype) for each in kinds]
    kinds.append(np.frombuffer(random.bytes(count * facts.dtype.itemsize), facts.dtype))
    values = np.choose(random.integers(0, len(kinds), count), kinds)
    return np.where(np.isnan(values), facts.dtype.type(np.nan), values)


def integers(random, kind, count):
    dtype = np.dtype(TYPES[kind])
    bits = np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
    edges = random.choice([0, 1, 127, 128, 255], count * dtype.itemsize).astype("u1").view(dtype)
    short = bits >> random.integers(0, 8 * dtype.itemsize, count).astype(dtype)
    return np.choose(random.integers(0, 3, count), [bits, edges, short])


def arguments_of(function, count, seed):
    """An array for each parameter."""
    random = np.random.default_rng([seed, zlib.crc32(function.name.encode())])
    drawn = [
        reals(random, kind, function.span, count) if kind in "fd" else integers(random, kind, count)
        for kind in function.parameters
    ]
    if "lgamma" in function.name:  # Just outside the interval of its zeros, the reflection cancels most.
        drawn[0][: count // 4] = random.uniform(-2.2637, -2, count // 4)
        drawn[0][count - count // 4 :] = -random.integers(11, 30, count // 4) - 2.0 ** -random.uniform(
            1, 48, count // 4
        )
    if "pow" in function.name:  # Half of the results are spread over all exponents.
        x, y = (each[: count // 2] for each in drawn)
        x[:] = np.abs(x)
        y[:] = random.uniform(-1.2, 1, x.size) * np.finfo(x.dtype).maxexp / np.log2(x)
    mixes = itertools.product(*(special(kind, function) for kind in function.parameters))
    columns = [
        np.append(np.array(first, rest.dtype), rest)
        for first, rest in zip(zip(*mixes, strict=True), drawn, strict=True)
    ]
    if function.parameters in ["if", "id"]:  # The time of a Bessel function grows with its order.
        columns[0] = np.where(columns[0] == -1, -1, columns[0] % 129).astype("i4")
    return columns
