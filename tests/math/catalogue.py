"""Every function of libdevice, with its exact value and the error that CUDA's programming guide allows it."""

import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass

import gmpy2 as mp
import numpy as np
from special import bessel_i, bessel_j, bessel_y, cospi, erfcinv, erfcx, erfinv, norm, sinpi

TYPES = {"f": "f4", "d": "f8", "h": "u2", "i": "i4", "u": "u4", "l": "i8", "L": "u8"}
MODES = {"rn": mp.RoundToNearest, "rz": mp.RoundToZero, "rd": mp.RoundDown, "ru": mp.RoundUp}
ANY = math.inf


@dataclass
class Function:
    name: str
    parameters: str  # A letter of TYPES for each.
    results: str  # What it returns, or - for nothing, and then what it stores through pointers.
    exact: Callable  # Called in a context that rounds to the result's type. None stands for any value.
    bound: float | Callable = 0  # In ulps. A function of the arguments gives ulps, and an absolute error.
    span: tuple = (-8, 8)  # Where most arguments are drawn from.
    mode: str = "rn"
    takes_array: bool = False  # The parameters are passed as a count and a pointer.
    is_approximate: bool = False  # It uses the hardware's approximations, so devices differ.


FUNCTIONS = []


def add(name, *fields, **more):
    FUNCTIONS.append(Function(f"__nv_{name}", *fields, **more))


def both(name, parameters, results, exact, bounds=(0, 0), spans=((-8, 8),), **more):
    """T stands for the type. The bounds and spans are for f32 and f64."""
    for kind, suffix, at in [("f", "f", 0), ("d", "", -1)]:
        types = parameters.replace("T", kind), results.replace("T", kind)
        add(name + suffix, *types, exact, bounds[at], spans[at], **more)


def wide(function):
    """For a value that takes several steps."""

    def compute(*arguments):
        with mp.context(precision=160):
            return function(*arguments)

    return compute


def exponent_of(x):
    return mp.frexp(x)[0] - 1


def logb(x):
    return exponent_of(x) if mp.is_regular(x) else -mp.inf() if x == 0 else abs(x)


def ilogb(x):
    return exponent_of(x) if mp.is_regular(x) else 2**31 - 1 if mp.is_infinite(x) else -(2**31)


def frexp(x):
    return mp.frexp(x)[::-1] if mp.is_regular(x) else (x, 0 if x == 0 else None)


def ldexp(x, exponent):
    return x * mp.exp2(max(-5000, min(exponent, 5000)))


def remquo(x, y):
    """zl gives the quotient's three low bits, as NVIDIA's library does."""
    rest = mp.remainder(x, y)
    if mp.is_nan(rest) or mp.is_infinite(y):
        return rest, None if mp.is_nan(rest) else 0
    quotient = int((mp.mpq(x) - mp.mpq(rest)) / mp.mpq(y))
    return rest, -(-quotient % 8) if quotient < 0 else quotient % 8


def nextafter(kind):
    real = np.dtype(TYPES[kind]).type
    return lambda x, y: y if x == y else float(np.nextafter(real(float(x)), real(float(y))))


def whole(x, mode):
    rounding = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}.get(mode)
    return rounding(float(x)) if rounding else int(mp.round_away(x))


def to_integer(source, kind, mode):
    """It saturates. A NaN gives 0 between 32-bit types, and otherwise the top bit alone."""
    limits = np.iinfo(TYPES[kind])

    def convert(x):
        if mp.is_nan(x):
            return 0 if source == "f" and limits.bits == 32 else 1 << limits.bits - 1
        return limits.min if x <= limits.min else limits.max if x >= limits.max else whole(x, mode)

    return wide(convert)


def recast(source, kind):
    """The bits of a NaN do not pass through MPFR."""
    codes = {"f": "f", "d": "d", "i": "i", "u": "I", "l": "q", "L": "Q", "h": "H", "e": "e"}

    def cast(x):
        if source in "fd" and mp.is_nan(x):
            return None
        return struct.unpack(codes[kind], struct.pack(codes[source], float(x) if source in "fd" else x))[0]

    return cast


# ---- Real functions

UNIT, TURNS, POSITIVE = [(-1, 1)], [(-100, 100)], [(0, 4)]
EXPONENTS = [(-104, 89), (-746, 711)]
for name, exact, bounds, spans in [
    ("acos", mp.acos, (2, 2), UNIT),
    ("asin", mp.asin, (2, 2), UNIT),
    ("atan", mp.atan, (2, 2), [(-4, 4)]),
    ("acosh", mp.acosh, (4, 3), [(1, 4)]),
    ("asinh", mp.asinh, (3, 3), [(-4, 4)]),
    ("atanh", mp.atanh, (3, 2), UNIT),
    ("sin", mp.sin, (2, 2), TURNS),
    ("cos", mp.cos, (2, 2), TURNS),
    ("tan", mp.tan, (4, 2), TURNS),
    ("sinpi", wide(sinpi), (1, 2), TURNS),
    ("cospi", wide(cospi), (1, 2), TURNS),
    ("sinh", mp.sinh, (3, 2), [(-90, 90), (-711, 711)]),
    ("cosh", mp.cosh, (2, 1), [(-90, 90), (-711, 711)]),
    ("tanh", mp.tanh, (2, 1), [(-4, 4)]),
    ("exp", mp.exp, (2, 1), EXPONENTS),
    ("exp2", mp.exp2, (2, 1), [(-151, 129), (-1076, 1025)]),
    ("exp10", mp.exp10, (2, 1), [(-46, 39), (-325, 309)]),
    ("expm1", mp.expm1, (1, 1), EXPONENTS),
    ("log", mp.log, (1, 1), POSITIVE),
    ("log2", mp.log2, (1, 1), POSITIVE),
    ("log10", mp.log10, (2, 1), POSITIVE),
    ("log1p", mp.log1p, (1, 1), [(-1, 3)]),
    ("cbrt", mp.cbrt, (1, 1), TURNS),
    ("rcbrt", wide(lambda x: 1 / mp.cbrt(x)), (1, 1), TURNS),
    ("erf", mp.erf, (2, 2), [(-4, 4), (-6, 6)]),
    ("erfc", mp.erfc, (4, 5), [(-4, 10.2), (-6, 27.4)]),
    ("erfcx", wide(erfcx), (4, 4), [(-9.5, 20), (-27, 30)]),
    ("erfinv", wide(erfinv), (2, 5), UNIT),
    ("erfcinv", wide(erfcinv), (4, 6), [(0, 2)]),
    ("normcdf", wide(lambda x: mp.erfc(-x / mp.sqrt(2)) / 2), (5, 5), [(-14.5, 6), (-38.7, 9)]),
    ("normcdfinv", wide(lambda p: 0 - mp.sqrt(2) * erfcinv(2 * p)), (5, 8), [(0, 1)]),
    ("tgamma", mp.gamma, (5, 10), [(-43, 36), (-185, 172)]),
    ("cyl_bessel_i0", wide(lambda x: bessel_i(0, x)), (6, 6), [(-93, 93), (-715, 715)]),
    ("cyl_bessel_i1", wide(lambda x: bessel_i(1, x)), (6, 6), [(-93, 93), (-715, 715)]),
]:
    both(name, "T", "T", exact, bounds, spans)

both("sincos", "T", "-TT", mp.sin_cos, (2, 2), TURNS)
both("sincospi", "T", "-TT", wide(lambda x: (sinpi(x), cospi(x))), (1, 2), TURNS)
both("atan2", "TT", "T", mp.atan2, (3, 2))
both("pow", "TT", "T", operator.pow, (4, 2))
both("powi", "Ti", "T", lambda x, n: x ** mp.mpfr(n, 53), (4, 2))
both("rsqrt", "T", "T", wide(lambda x: 1 / mp.sqrt(x)), (2, 1), POSITIVE, is_approximate=True)
for name, count in [("hypot", 2), ("norm3d", 3), ("norm4d", 4), ("norm", 5)]:
    both(name, "T" * count, "T", wide(norm), (3, 2), takes_array=name == "norm")
    both(f"r{name}", "T" * count, "T", wide(lambda *x: 1 / norm(*x)), (2, 1), takes_array=name == "norm")


def lgamma_bound(ulps, lowest, absolute):
    """CUDA gives no bound among the zeros on the negative axis, so there the absolute one is zl's."""
    return lambda x: (ulps, absolute if lowest < x < -2.2637 else 0)


def bessel_bound(ulps, absolute):
    return lambda x: (ulps, 0 if abs(x) < 8 else absolute)


def order_bound(absolute, is_relative):
    """CUDA bounds these for some orders and arguments only, and zl keeps that for all."""
    return lambda n, x: (math.ceil(2 + 2.5 * max(n, 2)), 0 if is_relative and abs(x) < n else absolute)


LGAMMA_BOUNDS = lgamma_bound(6, -10.001, 2e-6), lgamma_bound(4, -23.0001, 1e-14)
both("lgamma", "T", "T", lambda x: mp.lgamma(x)[0], LGAMMA_BOUNDS, [(-30, 30)])
BESSEL_BOUNDS = bessel_bound(9, 2.2e-6), bessel_bound(7, 5e-12)
for name, exact in [("j0", mp.j0), ("j1", wide(lambda x: bessel_j(1, x))), ("y0", mp.y0), ("y1", mp.y1)]:
    both(name, "T", "T", exact, BESSEL_BOUNDS, [(-4, 16)])
for name, exact in [("jn", bessel_j), ("yn", bessel_y)]:
    bounds = order_bound(2.2e-6, True), order_bound(5e-12, True)
    both(name, "iT", "T", wide(exact), bounds, [(-20, 200)])

# ---- Exact functions of reals

for name, parameters, results, exact in [
    ("fabs", "T", "T", abs),
    ("sqrt", "T", "T", mp.sqrt),
    ("floor", "T", "T", mp.rint_floor),
    ("ceil", "T", "T", mp.rint_ceil),
    ("trunc", "T", "T", mp.rint_trunc),
    ("rint", "T", "T", mp.rint),
    ("nearbyint", "T", "T", mp.rint),
    ("round", "T", "T", mp.rint_round),
    ("logb", "T", "T", logb),
    ("ilogb", "T", "i", ilogb),
    ("frexp", "T", "Ti", frexp),
    ("modf", "T", "TT", lambda x: mp.modf(x)[::-1]),
    ("ldexp", "Ti", "T", wide(ldexp)),
    ("scalbn", "Ti", "T", wide(ldexp)),
    ("copysign", "TT", "T", lambda x, y: None if mp.is_nan(y) else mp.copy_sign(x, y)),
    ("fmin", "TT", "T", mp.minnum),
    ("fmax", "TT", "T", mp.maxnum),
    ("fdim", "TT", "T", lambda x, y: 0.0 if x <= y else x - y),
    ("fmod", "TT", "T", mp.fmod),
    ("remainder", "TT", "T", mp.remainder),
    ("remquo", "TT", "Ti", remquo),
    ("fma", "TTT", "T", mp.fma),
    ("nan", "L", "T", lambda _: mp.nan()),
]:
    both(name, parameters, results, exact)

for kind, suffix in [("f", "f"), ("d", "")]:
    add(f"nextafter{suffix}", kind * 2, kind, nextafter(kind))
    add(f"llrint{suffix}", kind, "l", to_integer(kind, "l", "rn"))
    add(f"llround{suffix}", kind, "l", to_integer(kind, "l", "away"))
    add("finitef" if suffix else "isfinited", kind, "i", mp.is_finite)
    add(f"isinf{kind}", kind, "i", mp.is_infinite)
    add(f"isnan{kind}", kind, "i", mp.is_nan)
    add(f"signbit{kind}", kind, "i", lambda x: None if mp.is_nan(x) else mp.is_signed(x))

NAMES = {"f": "float", "d": "double", "i": "int", "u": "uint", "l": "ll", "L": "ull"}
OPERATIONS = {name: getattr(operator, name) for name in ["add", "sub", "mul"]} | {"div": operator.truediv}
for mode in MODES:
    for kind in "fd":
        for name, exact in OPERATIONS.items():
            add(f"{kind}{name}_{mode}", kind * 2, kind, exact, mode=mode)
        add(f"{kind}rcp_{mode}", kind, kind, lambda x: 1 / x, mode=mode)
        add(f"{kind}sqrt_{mode}", kind, kind, mp.sqrt, mode=mode)
        for integer in "iulL":
            add(f"{NAMES[kind]}2{NAMES[integer]}_{mode}", kind, integer, to_integer(kind, integer, mode))
            if kind == "f" or integer in "lL" or mode == "rn":
                add(f"{NAMES[integer]}2{NAMES[kind]}_{mode}", integer, kind, mp.mpfr, mode=mode)
    for name, kind in [("fmaf", "f"), ("fmaf_ieee", "f"), ("fma", "d")]:
        add(f"{name}_{mode}", kind * 3, kind, mp.fma, mode=mode)
    add(f"double2float_{mode}", "d", "f", operator.pos, mode=mode)

add("frsqrt_rn", "f", "f", wide(lambda x: 1 / mp.sqrt(x)))
add("saturatef", "f", "f", lambda x: min(x, 1.0) if x > 0 else 0.0, span=(-1, 2))
add("float2half_rn", "f", "h", lambda x: None if mp.is_nan(x) else int(np.float16(float(x)).view("u2")))
add("half2float", "h", "f", recast("h", "e"))
for source, kind in ["fi", "fu", "if", "uf", "dl", "ld"]:
    add(f"{NAMES[source]}_as_{NAMES[kind]}".replace("ll", "longlong"), source, kind, recast(source, kind))
add("double2hiint", "d", "i", lambda x: None if mp.is_nan(x) else recast("d", "l")(x) >> 32)
add("double2loint", "d", "i", recast("d", "l"))
add("hiloint2double", "uu", "d", lambda high, low: recast("L", "d")(high << 32 | low))

# ---- The hardware's approximations


def fast(name, parameters, results, exact, bound, span=(-3.14, 3.14)):
    add(f"fast_{name}", parameters, results, exact, bound, span, is_approximate=True)


def growing(rate):
    return lambda x: (2 + math.floor(rate * abs(x)) if math.isfinite(rate * x) else 0, 0)


def near_one(ulps, absolute):
    return lambda x: (ulps, absolute if 0.5 <= x <= 2 else 0)


def in_one_turn(absolute):
    return lambda x: (0, absolute) if abs(x) <= math.pi else (ANY, 0)


def power_bound(x, y):
    """What follows from exp2(y * log2(x))."""
    if not (0 < x < ANY and abs(y) < 1000):
        return ANY, 0
    return 3 + 4 * abs(y) * max(abs(math.log2(x)), 1), 0


fast("expf", "f", "f", mp.exp, growing(1.173), (-104, 89))
fast("exp10f", "f", "f", mp.exp10, growing(2.97), (-46, 39))
fast("logf", "f", "f", mp.log, near_one(3, 2**-21.41), (0, 4))
fast("log2f", "f", "f", mp.log2, near_one(2, 2**-22), (0, 4))
fast("log10f", "f", "f", mp.log10, near_one(3, 2**-24), (0, 4))
fast("sinf", "f", "f", mp.sin, in_one_turn(2**-21.41))
fast("cosf", "f", "f", mp.cos, in_one_turn(2**-21.19))
fast("sincosf", "f", "-ff", mp.sin_cos, in_one_turn(2**-21.19))
fast("tanf", "f", "f", mp.tan, lambda x: (0, 2**-17) if abs(x) < 1.3 else (ANY, 0), (-1.3, 1.3))
fast("tanhf", "f", "f", mp.tanh, 2**12)
fast("powf", "ff", "f", operator.pow, power_bound, (0, 8))
fast("fdividef", "ff", "f", operator.truediv, lambda x, y: (2 if 2**-126 <= abs(y) <= 2**126 else ANY, 0))
add("rcp64h", "d", "d", lambda x: 1 / x, lambda x: (2**34 if 1e-300 < abs(x) < 1e300 else ANY, 0))
FUNCTIONS[-1].is_approximate = True

# ---- Integers. A result is taken modulo its type's range.


def low_24_bits(x, kind):
    return (x & 0xFFFFFF) - (x & 0x800000) * 2 * (kind == "i")


def byte_perm(x, y, selectors):
    return sum(((y << 32 | x) >> 8 * (selectors >> 4 * i & 7) & 255) << 8 * i for i in range(4))


for prefix, kind in [("", "i"), ("u", "u"), ("ll", "l"), ("ull", "L")]:
    add(f"{prefix}min", kind * 2, kind, min)
    add(f"{prefix}max", kind * 2, kind, max)
for prefix, kind, long in [("", "i", "l"), ("u", "u", "L")]:
    add(f"{prefix}hadd", kind * 2, kind, lambda x, y: x + y >> 1)
    add(f"{prefix}rhadd", kind * 2, kind, lambda x, y: x + y + 1 >> 1)
    add(f"{prefix}mul24", kind * 2, kind, lambda x, y, k=kind: low_24_bits(x, k) * low_24_bits(y, k))
    add(f"{prefix}mulhi", kind * 2, kind, lambda x, y: x * y >> 32)
    add(f"{prefix}mul64hi", long * 2, long, lambda x, y: x * y >> 64)
    add(f"{prefix}sad", kind * 3, kind, lambda x, y, z: abs(x - y) + z)
for suffix, kind, width in [("", "u", 32), ("ll", "L", 64)]:
    add(f"brev{suffix}", kind, kind, lambda x, width=width: int(f"{x:0{width}b}"[::-1], 2))
    add(f"clz{suffix}", kind, "i", lambda x, width=width: width - x.bit_length())
    add(f"ffs{suffix}", kind, "i", lambda x: (x & -x).bit_length())
    add(f"popc{suffix}", kind, "i", int.bit_count)
add("abs", "i", "i", abs)
add("llabs", "l", "l", abs)
add("byte_perm", "uuu", "u", byte_perm)


def video(name, count, operation, signed=False, saturates=False, sums=False):
    for lanes in [2, 4]:

        def exact(*words, width=32 // lanes):
            least = -(1 << width - 1) if signed else 0
            total = 0
            for shift in range(0, 32, width):
                lane = operation(*(((word >> shift) - least) % (1 << width) + least for word in words))
                if saturates:
                    lane = max(least, min(lane, least + (1 << width) - 1))
                total += lane if sums else lane % (1 << width) << shift
            return total

        add(f"v{name}{lanes}", "u" * count, "u", exact)


def comparison(name, test, signed):
    video(f"set{name}", 2, test, signed)
    video(f"cmp{name}", 2, lambda x, y: -test(x, y), signed)


for name, operation in [("abs", abs), ("neg", operator.neg)]:
    video(name, 1, operation, signed=True)
    video(f"{name}ss", 1, operation, signed=True, saturates=True)
for name in ["add", "sub"]:
    video(name, 2, OPERATIONS[name])
    video(f"{name}ss", 2, OPERATIONS[name], signed=True, saturates=True)
    video(f"{name}us", 2, OPERATIONS[name], saturates=True)
for sign in "su":
    video(f"absdiff{sign}", 2, lambda x, y: abs(x - y), sign == "s")
    video(f"sad{sign}", 2, lambda x, y: abs(x - y), sign == "s", sums=True)
    video(f"avg{sign}", 2, lambda x, y: x + y + (x + y >= 0) >> 1, sign == "s")
    video(f"min{sign}", 2, min, sign == "s")
    video(f"max{sign}", 2, max, sign == "s")
    for order in ["lt", "le", "gt", "ge"]:
        comparison(order + sign, getattr(operator, order), sign == "s")
comparison("eq", operator.eq, False)
comparison("ne", operator.ne, False)
video("haddu", 2, lambda x, y: x + y >> 1)
