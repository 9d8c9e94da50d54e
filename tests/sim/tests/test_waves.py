"""Lanes, atomics, modes, clocks and matrix instructions, against what AMD's manuals say of them."""

from __future__ import annotations

import ctypes as c
import unittest
from collections.abc import Callable
from fractions import Fraction

import hip
import numpy as np
import values
from hip import LANES
from numpy.testing import assert_array_equal

MODULE = hip.load(hip.compile_hip((hip.HERE / "waves.hip").read_text(), "-fno-atomic-fine-grained-memory"))
NOTHING = 99

# What thread t receives.
PATTERNS: dict[str, Callable[[int], int]] = {
    "quad_perm": lambda t: t ^ 3,
    "row_shl": lambda t: t + 2 if t % 16 < 14 else NOTHING,
    "row_shr_zero": lambda t: t - 3 if t % 16 >= 3 else 0,
    "row_ror_masked": lambda t: t // 16 * 16 + (t - 5) % 16 if t % 32 in range(4, 12) else NOTHING,
    "row_mirror": lambda t: t // 16 * 16 + 15 - t % 16,
    "row_half_mirror": lambda t: t // 8 * 8 + 7 - t % 8,
    "dpp_from_inactive": lambda t: [NOTHING, 77, t - 1, t - 1][t % 4],
    "dpp_folded": lambda t: t + (t - 1) ** 2 if t % 16 else t,
    "swizzle_xor": lambda t: t ^ 20,
    "swizzle_quad": lambda t: t ^ 3,
    "bpermute": lambda t: {5: NOTHING, 2: 0}.get(t, t // LANES * LANES + (t + 3) % LANES),
    "permute": lambda t: t // LANES * LANES + (t - 3) % LANES,
    "first_lane": lambda t: t // LANES * LANES + 7 if t % 32 > 6 else NOTHING,
    "read_lane": lambda t: 2 * (t // LANES * LANES + 9),
    "ballot": lambda t: 22 if LANES == 64 else 11,
    "lane_id": lambda t: t % LANES,
}
WAVE64_PATTERNS: dict[str, Callable[[int], int]] = {
    "wave_shr": lambda t: t - 1 if t else NOTHING,
    "row_bcast15": lambda t: t // 16 * 16 - 1 if t & 16 else NOTHING,
    "row_bcast31": lambda t: 31 if t >= 32 else NOTHING,
}
WAVE32_PATTERNS: dict[str, Callable[[int], int]] = {
    "row_share": lambda t: t // 16 * 16 + 5,
    "row_xmask": lambda t: t ^ 9,
    "dpp8": lambda t: t ^ 7,
    "permlane": lambda t: t ^ 15,
    "permlanex": lambda t: t ^ 16,
}

# What gfx11 gives for two pairs and an addend. Each term whose sign is not the addend's is one unit low.
INEXACT_DOTS = [
    ((1, 1), (1, 1), 2.0, 4.0),
    ((-1, 1), (1, 1), 1.0, 1 - 2.0**-24),
    ((1, 1), (1, 1), -2.0, 2.0**-23),
    ((-8, 8), (8, 8), 1.0, 1 - 2.0**-18),  # The factors set the unit,
    ((-1, 1), (0, 1), 0.0, 1 - 2.0**-24),  # and a zero has a sign too.
    ((1, 1), (0, 1), -0.0, 1 + 2.0**-23),
]


def uniform(kind: str, seed: str, low: float, high: float, count: int = 64) -> np.ndarray:
    bits = values.fill({"type": kind, "count": count, "fill": {"uniform": [low, high]}}, seed)
    return bits.view(f"f{bits.itemsize}")


def small_integers(seed: str, count: int) -> np.ndarray:
    return (values.random_words(seed, count) % np.uint64(41)).astype("i8") - 20


class Waves(unittest.TestCase):
    def test_lane_patterns(self) -> None:
        for name, pattern in (PATTERNS | (WAVE64_PATTERNS if LANES == 64 else WAVE32_PATTERNS)).items():
            with self.subTest(name):
                self.assertEqual(
                    hip.run(MODULE, name, np.zeros(64, "u4")).tolist(), [*map(pattern, range(64))]
                )

    def test_atomics(self) -> None:
        for name in (f"atomics_{space}{bits}" for space in ("global", "lds", "flat") for bits in (32, 64)):
            with self.subTest(name):
                u, s, f = (f"{letter}{int(name[-2:]) // 8}" for letter in "uif")
                given = values.random_words(name, 192).astype(u)
                slots = np.array([0, 0, 7, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0], s).view(u)
                got = hip.run(MODULE, name, slots, given, block=192)
                total, low, mask = sum(given.tolist()), given % 256, np.iinfo(u).max
                folded = [np.bitwise_or.reduce(given), np.bitwise_xor.reduce(given), given.min(), given.max()]
                self.assertEqual(got[:7].tolist(), [total & mask, -total & mask, 6, *map(int, folded)])
                assert_array_equal(got[7:9].view(s), [given.view(s).min(), given.view(s).max()])
                assert_array_equal(got[9:11].view(f), [low.sum(), low.max()])
                self.assertEqual(sum(got[11:13].tolist()) & mask, total & mask, "exchanges lose nothing")
                self.assertIn(got[13], range(1000, 1192))
                self.assertEqual(got[14], 1, "one compare-and-swap wins")

    def test_rounding_modes(self) -> None:
        for kind, mode in ((kind, mode) for kind in ("f32", "f64") for mode in (1, 2, 3)):
            with self.subTest(kind=kind, mode=mode):
                a, b = uniform(kind, "a", -9, 9), uniform(kind, "b", -9, 9)
                for x, y, got in zip(a, b, hip.run(MODULE, f"round_{kind}_{mode}", a, b), strict=True):
                    exact = Fraction(float(x)) * Fraction(float(y))
                    up = mode == 1 or (mode == 3 and exact < 0)
                    beyond = np.nextafter(got, got - 1 if up else got + 1, dtype=got.dtype)
                    low, high = sorted(Fraction(float(value)) for value in (got, beyond))
                    self.assertTrue(low < exact <= high if up else low <= exact < high, (x, y, got))

    def test_denormal_mode(self) -> None:
        a, b = np.array([2.0**-130, -(2.0**-100), 3], "f4"), np.array([2.0**100, 2.0**-30, 5], "f4")
        self.assertEqual(
            hip.run(MODULE, "flushed", a, b, block=3).tobytes(), np.array([0, -0.0, 15], "f4").tobytes()
        )

    def test_approximations_err_within_one_ulp(self) -> None:
        given = uniform("f32", "reciprocal", 1, 100, 256)
        given[:8] = 2.0 ** np.arange(-4, 4)
        got, nearest = hip.run(MODULE, "reciprocal", given, block=256), np.float32(1) / given
        assert_array_equal(got[:8], nearest[:8])
        self.assertTrue((abs(got - 1 / given.astype("f8")) < np.spacing(nearest)).all())
        self.assertGreater((got != nearest).sum(), 64)

    def test_clocks(self) -> None:
        ticks, cycles = hip.run(MODULE, "clocks", np.zeros(2, "u8"), block=1)
        self.assertIn(cycles, range(6400, 6600))
        self.assertIn(ticks, range(160, 165) if hip.CHIP == "gfx902" else range(640, 660))

    def test_ids_in_three_dimensions(self) -> None:
        like = np.zeros(2 * 3 * 4 * 5 * 7 * 3, "u4")
        out, kernel = hip.upload(like), hip.create("hipModuleGetFunction", MODULE, b"ids")
        hip.call("hipModuleLaunchKernel", kernel, 2, 3, 4, 5, 7, 3, 0, None, hip.pointers_to([out]), None)
        assert_array_equal(hip.download(out, like), np.arange(like.size))

    def test_as_many_blocks_are_resident_as_occupancy_says(self) -> None:
        kernel, each, units = (
            hip.create("hipModuleGetFunction", MODULE, b"grid_barrier"),
            c.c_int(),
            c.c_int(),
        )
        hip.call(
            "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor", c.byref(each), kernel, 512, c.c_size_t(0)
        )
        hip.call("hipDeviceGetAttribute", c.byref(units), 63, 0)
        blocks, like = each.value * units.value, np.zeros(1, "u4")
        self.assertEqual(hip.run(MODULE, "grid_barrier", like, grid=blocks, block=512), blocks)
        out = hip.upload(like)
        rest = 1, 1, 512, 1, 1, 0, None, hip.pointers_to([out])
        hip.call("hipModuleLaunchCooperativeKernel", kernel, blocks, *rest)
        self.assertEqual(hip.download(out, like), blocks)
        refusal = hip.status("hipModuleLaunchCooperativeKernel", kernel, blocks + 1, *rest)
        self.assertEqual(refusal, "hipErrorCooperativeLaunchTooLarge")

    @unittest.skipIf(hip.CHIP in ("gfx902", "gfx1030"), "the chip has no matrix instructions")
    def test_matrix_tiles(self) -> None:
        a, b, before = (small_integers(seed, 256).reshape(16, 16) for seed in "abc")
        for kind, sums in ("f16", "f4"), ("bf16", "f4"), ("s8", "i4"):
            with self.subTest(kind):
                factors = values.to_bits(a, kind), values.to_bits(b, kind)
                got = hip.run(MODULE, f"tile_{kind}", before.astype(sums), *factors, block=LANES)
                inexact = hip.CHIP == "gfx1100" and kind != "s8"
                assert_array_equal(got.round() if inexact else got, a @ b.T + before)
                self.assertEqual((got != got.round()).any(), inexact)

    @unittest.skipIf(hip.CHIP != "gfx942", "the chip has no MFMA")
    def test_matrix_blocks_with_broadcast(self) -> None:
        a, b, before = (small_integers(seed, 256).reshape(16, 4, 4) for seed in "abc")
        got = hip.run(MODULE, "blocks", before.astype("f4"), a.astype("f2"), b.astype("f2"))
        assert_array_equal(got, np.einsum("bik,bjk->bji", a[1::4].repeat(4, axis=0), b) + before)

    @unittest.skipIf(hip.CHIP == "gfx902", "the chip has no dot products")
    def test_dot_product(self) -> None:
        pairs, before = small_integers("pairs", 256).reshape(128, 2), small_integers("before", 64)
        got = hip.run(MODULE, "dot", before.astype("f4"), pairs.astype("f2"))
        exact = -(pairs[:64] * pairs[64:, ::-1]).sum(axis=1) - before
        assert_array_equal(got.round() if hip.CHIP == "gfx1100" else got, exact)
        self.assertEqual((got != exact).any(), hip.CHIP == "gfx1100")

    @unittest.skipIf(hip.CHIP != "gfx1100", "only gfx11 has this arithmetic")
    def test_inexact_dot_product(self) -> None:
        for a, b, addend, expected in INEXACT_DOTS:
            with self.subTest(a=a, b=b, addend=addend):
                pairs = np.zeros((128, 2), "f2")
                pairs[0], pairs[64] = -np.array(a, "f2"), b[::-1]
                got = hip.run(MODULE, "dot", np.array([-addend], "f4"), pairs, block=1)
                self.assertEqual(float(got[0]), expected)

    @unittest.skipIf(hip.CHIP == "gfx902", "the chip has no fused mixed precision")
    def test_mixed_precision_rounds_once(self) -> None:
        # Each sum lies beside a tie between two halves, by less than an f32 or even an f64 can hold.
        ties = np.array([1 + 2.0**-11, 1 + 3 * 2.0**-11], "f4").repeat(2)
        nudges = np.array([2.0**-30, 2.0**-90, -(2.0**-30), -(2.0**-90)], "f4")
        got = hip.run(MODULE, "mixed", ties, nudges, block=4).view("f2")
        assert_array_equal(got, [1 + 2.0**-10, -1 - 2.0**-10] * 4)


if __name__ == "__main__":
    unittest.main()
