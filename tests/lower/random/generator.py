"""Makes a random kernel from a seed. Every kernel is valid PTX with one possible result.

Statements nest. Each knows who runs it together (the block, the warp, or the lanes in a mask register), and so
which shuffles, votes and barriers it may use. Threads share memory only across barriers, under a lock, or by
atomics whose order does not matter. habits.py adds what PTX leaves open and NVIDIA's GPUs settle.
"""

import random
from contextlib import contextmanager
from dataclasses import dataclass, replace

REGISTERS = 6
INPUT_WORDS = 256
BLOCKS = 2
COUNTERS = 4
SHAPES = [
    (1,),
    (17,),
    (32,),
    (33,),
    (64,),
    (96,),
    (128,),
    (160,),
    (16, 6),
    (7, 7),
    (32, 3),
    (64, 2),
    (5, 6, 3),
]

BINARY = """add.u32 sub.s32 mul.lo.u32 mul.hi.u32 mul.hi.s32 xor.b32 xor.b32 or.b32 and.b32 min.u32 max.s32 shl.b32
    shr.u32 shr.s32 mul24.lo.s32 bmsk.clamp.b32 szext.wrap.s32""".split()  # noqa: SIM905
TERNARY = """mad.lo.s32 mad.hi.u32 prmt.b32 shf.l.wrap.b32 shf.r.clamp.b32 sad.u32 dp4a.s32.u32 dp2a.lo.u32.s32
    vadd4.u32.u32.u32.sat vabsdiff2.s32.s32.s32 slct.b32.s32""".split()  # noqa: SIM905
UNARY = ["not.b32", "brev.b32", "popc.b32", "clz.b32", "neg.s32", "abs.s32", "bfind.u32"]
ROUNDING = ["rn", "rn", "rz", "rm", "rp"]


@dataclass(frozen=True)
class Company:
    """Who is sure to run a statement together."""

    level: str  # "block", "warp" or "lanes"
    mask: str | None = "-1"  # The lanes, or None if they are not known.
    depth: int = 0
    may_exit: bool = True


@dataclass(frozen=True)
class Kernel:
    ptx: str
    block: tuple[int, ...]
    words: int


class Writer:
    shapes = SHAPES

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.lines = []
        self.names = 0
        self.variables = []
        self.functions = []
        # A third of the kernels are scalar, a third keep to what hardware does directly, and a third do it all.
        self.wildness = seed % 3

    def emit(self, *lines):
        self.lines += lines

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def reg(self):
        return f"%r{self.dice.randrange(REGISTERS)}"

    def source(self):
        if self.dice.random() < 0.2:
            return str(self.dice.choice([0, 1, 3, 31, 32, 255, 0x80000000, self.dice.getrandbits(32)]))
        return self.reg()

    def guard(self):
        if self.dice.random() < 0.8:
            return ""
        return f"@{self.dice.choice(['', '!'])}{self.condition('lanes')} "

    def condition(self, level):
        """A predicate on which all of a block, all of a warp, or no two lanes need agree."""
        p = self.fresh("%p")
        if level == "lanes":
            self.emit(f"and.b32 %k, {self.reg()}, {1 << self.dice.randrange(8)};", f"setp.ne.u32 {p}, %k, 0;")
        elif level == "warp" and self.dice.random() < 0.5:
            self.emit(f"setp.lt.u32 {p}, %t, {self.dice.choice([32, 64, 96])};")
        else:
            self.emit(f"mad.lo.u32 %k, %{level}, {self.dice.randrange(1, 9)}, %seed;")
            self.emit(f"and.b32 %k, %k, {self.dice.choice([1, 2, 4])};", f"setp.eq.u32 {p}, %k, 0;")
        return p

    def mix(self, x):
        d = self.reg()
        self.emit(f"mad.lo.u32 {d}, {d}, 33, {x};")

    @contextmanager
    def skipped_if(self, guard):
        label = self.fresh("L")
        self.emit(f"@{guard} bra {label};")
        yield
        self.emit(f"{label}:")

    # Statements for one thread.

    def integer(self, _):
        opcodes, count = self.dice.choice([(UNARY, 1), (BINARY, 2), (BINARY, 2), (TERNARY, 3)])
        opcode = self.dice.choice(opcodes)
        sources = [self.reg() if i == 0 or opcode[0] == "v" else self.source() for i in range(count)]
        self.emit("mov.b32 %x, 7;")
        self.emit(f"{self.guard()}{opcode} %x, {', '.join(sources)};")
        self.mix("%x")

    def wide(self, _):
        a, b, c = self.reg(), self.reg(), self.reg()
        sign = self.dice.choice("us")
        self.emit(*self.dice.choice([
            [f"add.cc.u32 {a}, {a}, {b};", f"madc.hi.cc.u32 {b}, {a}, {c}, {b};", f"addc.u32 %x, {c}, 0;"],
            [f"mul.wide.{sign}32 %w, {a}, {b};", f"and.b32 %k, {c}, 127;", f"shr.{sign}64 %w, %w, %k;",
             "cvt.u32.u64 %x, %w;"],
            [f"and.b32 %k, {b}, 0xffff;", "or.b32 %k, %k, 2;", f"{self.dice.choice(['div', 'rem'])}.{sign}32 %x, {a}, %k;"],
            [f"cvt.u16.u32 %h, {a};", "mad.lo.u16 %h, %h, %h, 77;", f"cvt.{sign}32.{sign}16 %x, %h;"],
        ]))  # fmt: skip
        self.mix("%x")

    def real(self, _):
        kind, f = self.dice.choice([("f32", "%f"), ("f64", "%d")])
        rounding = self.dice.choice(ROUNDING)
        self.emit(f"or.b32 %k, {self.reg()}, 1;", f"cvt.rn.{kind}.s32 {f}1, %k;")
        self.emit(f"cvt.{rounding}.{kind}.u32 {f}0, {self.reg()};")
        opcode, count = self.dice.choice([("add", 2), ("mul", 2), ("fma", 3), ("div", 2), ("sqrt", 1)])
        self.emit(f"{opcode}.{rounding}.{kind} {f}0, {', '.join([f'{f}0', f'{f}1', f'{f}1'][:count])};")
        self.emit("mov.b32 %x, %f0;" if kind == "f32" else "mov.b64 {%x, %k}, %d0;")
        self.mix("%x")

    def memory(self, _):
        space, base, words = self.dice.choice(
            [("local", "%local", 8), ("shared", "%own", 2), ("global", "%out", 4)]
        )
        self.emit(f"and.b32 %k, {self.reg()}, {words - 1};", f"mad.wide.u32 %a, %k, 4, {base};")
        if self.dice.random() < 0.3:
            self.emit(f"cvta.{space}.u64 %a, %a;", f"selp.b64 %a, %a, %out, {self.condition('lanes')};")
            space = ""
        suffix = f"{'.' if space else ''}{space}.{self.dice.choice(['u32', 'u32', 'u16', 's8'])}"
        if self.dice.random() < 0.5:
            self.emit(f"{self.guard()}st{suffix} [%a], {self.reg()};")
        else:
            self.emit(f"ld{suffix} %x, [%a];")
            self.mix("%x")

    def read_input(self, _):
        self.emit(f"and.b32 %k, {self.reg()}, {INPUT_WORDS - 1};", "mad.wide.u32 %a, %k, 4, %in;")
        self.emit(f"ld.global{self.dice.choice(['', '.nc'])}.u32 %x, [%a];")
        self.mix("%x")

    def count(self, _):
        index = self.dice.randrange(COUNTERS - 1)
        self.emit(
            f"red.global.{['add.u32', 'xor.b32', 'max.u32'][index]} [%counters+{4 * index}], {self.reg()};"
        )

    def leave(self, _):
        p = self.fresh("%p")
        self.emit(f"and.b32 %k, {self.reg()}, 7;", f"setp.eq.u32 {p}, %k, 0;", f"@{p} bra FINISH;")

    def lock(self, _):
        p, again = self.fresh("%p"), self.fresh("L")
        total = f"[%counters+{4 * (COUNTERS - 1)}]"
        self.emit("and.b32 %k, %t, 13;", f"setp.ne.u32 {p}, %k, 0;")
        with self.skipped_if(p):
            self.emit(
                f"{again}:", "atom.acquire.gpu.global.cas.b32 %x, [lock], 0, 1;", f"setp.ne.u32 {p}, %x, 0;"
            )
            self.emit(
                f"@{p} bra {again};", f"ld.volatile.global.u32 %x, {total};", f"add.u32 %x, %x, {self.reg()};"
            )
            self.emit(f"st.volatile.global.u32 {total}, %x;", "st.release.gpu.global.b32 [lock], 0;")

    # Statements for a warp.

    def shuffle(self, company, mode=None, present=None):
        """The value of a lane that takes no part is undefined, so it is dropped."""
        if not present:
            present = "%y"
            self.emit(f"vote.sync.ballot.b32 %y, %true, {company.mask};")
        mode = mode or self.dice.choice(["bfly", "idx", "down", "up"])
        step = self.dice.choice([1, 2, 4, 8, 16, 5, None])
        self.emit(f"mov.u32 %k, {step};" if step else f"and.b32 %k, {self.reg()}, 31;")
        self.emit(f"shfl.sync.{mode}.b32 %x, {self.reg()}, %k, {0 if mode == 'up' else 31}, {company.mask};")
        source = {
            "bfly": "xor.b32 %k, %lane, %k;",
            "down": "add.u32 %k, %lane, %k;",
            "up": "sub.u32 %k, %lane, %k;",
        }
        self.emit(
            source.get(mode, ""),
            f"shr.u32 %k, {present}, %k;",
            "and.b32 %k, %k, 1;",
            "mul.lo.u32 %x, %x, %k;",
        )
        self.mix("%x")

    def vote(self, company):
        p = self.condition("lanes")
        self.emit(*self.dice.choice([
            [f"vote.sync.ballot.b32 %x, {p}, {company.mask};", f"and.b32 %x, %x, {company.mask};"],
            [f"vote.sync.{self.dice.choice(['any', 'all', 'uni'])}.pred {p}, {p}, {company.mask};", f"selp.b32 %x, 5, 9, {p};"],
            [f"redux.sync.{self.dice.choice(['add.u32', 'min.s32', 'xor.b32'])} %x, {self.reg()}, {company.mask};"],
            [f"and.b32 %k, {self.reg()}, 3;", f"match.any.sync.b32 %x, %k, {company.mask};"],
        ]))  # fmt: skip
        self.mix("%x")

    def both_ways(self, company, level, action):
        """Threads take different branches, and meet from there."""
        other, end = self.fresh("L"), self.fresh("L")
        alone = Company("lanes", None, company.depth + 2, False)
        self.emit(f"@{self.condition(level)} bra {other};")
        for ending in (f"bra {end};\n{other}:", f"{end}:"):
            self.statements(alone)
            action()
            self.emit(ending)

    def meet(self, company):
        present, mode = self.fresh("%m"), self.dice.choice(["bfly", "idx", "down", "up"])
        self.emit(f"vote.sync.ballot.b32 {present}, %true, {company.mask};")
        self.both_ways(company, "lanes", lambda: self.shuffle(company, mode, present))

    def recurse(self, company):
        """Two functions that call each other, with a vote on the way down and a local array across the call."""
        names = [self.fresh("f"), self.fresh("f")]
        head = ".func (.reg .b32 r) {}(.reg .b32 x, .reg .b32 n, .reg .b32 mask)"
        self.functions.append(head.format(names[1]) + ";")
        for name, callee in (names, names[::-1]):
            vote = "setp.lt.s32 p, x, 0;\nvote.sync.ballot.b32 v, p, mask;\nand.b32 v, v, mask;"
            self.functions.append(f"""{head.format(name)} {{
                .reg .pred p; .reg .b32 v; .reg .b64 a; .local .align 4 .b32 kept[2];
                mov.b32 r, x; setp.eq.u32 p, n, 0; @p ret;
                {vote if company.mask and self.wildness else "brev.b32 v, x;"}
                and.b32 r, x, 1; mov.u64 a, kept; mad.wide.u32 a, r, 4, a; st.local.b32 [a], v;
                mad.lo.u32 v, x, {self.dice.getrandbits(32)}, v; sub.u32 n, n, 1;
                call (r), {callee}, (v, n, mask);
                ld.local.b32 v, [a]; mad.lo.u32 r, r, 5, v; add.u32 r, r, x; ret; }}""")
        self.emit(f"call (%x), {names[0]}, ({self.reg()}, {self.dice.randint(1, 4)}, {company.mask or 0});")
        self.mix("%x")

    # Statements for a block.

    def exchange(self, company):
        def write(barrier):
            self.emit(f"st.shared.u32 [%own+8], {self.reg()};", barrier)

        level = (
            self.dice.choice(["warp", "lanes"]) if self.wildness == 2 and self.dice.random() < 0.4 else None
        )
        if level:
            self.both_ways(company, level, lambda: write("barrier.sync 1;"))
        else:
            write("bar.sync 0;")
        self.emit(f"rem.u32 %k, {self.reg()}, %threads;", "mov.u64 %a, tile;", "mad.wide.u32 %a, %k, 12, %a;")
        self.emit("ld.shared.u32 %x, [%a+8];", "bar.sync 0;")
        self.mix("%x")

    def tally(self, _):
        self.emit(f"bar.red.popc.u32 %x, 0, {self.condition('lanes')};")
        self.mix("%x")

    # Statements that hold others.

    def narrow(self, company, level, p):
        """The company of those who agree on `p`."""
        order = ["lanes", "warp", "block"]
        inner = replace(company, level=min(level, company.level, key=order.index), depth=company.depth + 1)
        if level != "lanes":
            return inner
        if not company.mask or not self.wildness or self.dice.random() < (0.7 if self.wildness == 1 else 0.3):
            return replace(inner, mask=None)
        mask = self.fresh("%m")
        self.emit(f"vote.sync.ballot.b32 {mask}, {p}, {company.mask};", f"@!{p} not.b32 {mask}, {mask};")
        self.emit(f"and.b32 {mask}, {mask}, {company.mask};")
        return replace(inner, mask=mask)

    def branch(self, company):
        level = self.dice.choice(["block", "warp", "lanes", "lanes"])
        p, end = self.condition(level), self.fresh("L")
        inner = self.narrow(company, level, p)
        with self.skipped_if(p):
            self.statements(inner)
            self.emit(f"bra {end};")
        if self.dice.random() < 0.5:
            self.statements(inner)
        self.emit(f"{end}:")

    def loop(self, company):
        level = self.dice.choice(["block", "warp", "lanes"])
        rounds, p, top, end = self.fresh("%m"), self.fresh("%p"), self.fresh("L"), self.fresh("L")
        self.emit(f"add.u32 {rounds}, {self.reg() if level == 'lanes' else '%' + level}, %seed;")
        self.emit(f"and.b32 {rounds}, {rounds}, 3;")
        if level == "lanes" and company.mask:
            mask = self.fresh("%m")
            self.emit(f"mov.b32 {mask}, {company.mask};")
            company = replace(company, mask=mask)
        self.emit(f"{top}:", f"setp.ne.u32 {p}, {rounds}, 0;")
        inner = self.narrow(company, level, p)
        if level == "lanes" and inner.mask:
            self.emit(f"mov.b32 {company.mask}, {inner.mask};")
        self.emit(f"@!{p} bra {end};", f"sub.u32 {rounds}, {rounds}, 1;")
        self.statements(inner)
        if self.dice.random() < 0.4:  # Break or continue.
            self.emit(
                f"@{self.condition(level if not inner.mask or level != 'lanes' else 'warp')} bra {self.dice.choice([top, end])};"
            )
            self.statements(inner)
        self.emit(f"bra {top};", f"{end}:")

    def tangle(self, company):
        """Blocks that jump anywhere while fuel lasts, so that cycles have several entries."""
        fuel, labels = self.fresh("%m"), [self.fresh("L") for _ in range(self.dice.randint(2, 4))]
        self.emit(f"mov.u32 {fuel}, 6;")
        for label in labels:
            p = self.condition("lanes")
            self.emit(f"sub.s32 {fuel}, {fuel}, 1;", f"setp.gt.and.s32 {p}, {fuel}, 0, {p};")
            self.emit(f"@{p} bra {self.dice.choice(labels)};", f"{label}:")
            self.statements(Company("lanes", None, company.depth + 2, company.may_exit))

    def choices(self, company):
        choices = [self.integer] * 5 + [
            self.wide,
            self.real,
            self.memory,
            self.memory,
            self.read_input,
            self.count,
        ]
        if company.depth < 3:
            choices += [self.branch] * 3 + [self.loop] * 2 + [self.tangle]
        if company.may_exit and company.depth:
            choices += [self.leave]
        if company.depth < 2 and self.wildness != 1 and not self.functions:
            choices += [self.recurse]
        if self.wildness and company.mask:
            choices += [self.shuffle] * 3 + [self.vote] * 2 + [self.meet] * (self.wildness - 1)
        if self.wildness and company.level == "block":
            choices += [self.exchange] * 3 + [self.tally]
        if self.wildness == 2 and company.depth == 1:
            choices += [self.lock]
        return choices

    def statements(self, company):
        choices = self.choices(company)
        for _ in range(self.dice.randint(1, 3) if company.depth else self.dice.randint(4, 8)):
            self.dice.choice(choices)(company)

    def body(self):
        self.statements(Company("block"))


def generate(writer):
    """The kernel `k(in, out, counters, seed)`. Each thread writes `words` words of `out`."""
    writer.body()
    words = REGISTERS + 4
    start = [f"mad.lo.u32 %r{i}, %x, {writer.dice.getrandbits(32) | 1}, %t;" for i in range(REGISTERS)]
    start += [f"st.local.b32 [%local+{4 * i}], %r{i % REGISTERS};" for i in range(8)]
    start += [f"st.shared.b32 [%own+{4 * i}], %r{i};" for i in range(3)]
    finish = [f"st.global.b32 [%out+{16 + 4 * i}], %r{i};" for i in range(REGISTERS)]
    newline = "\n"
    ptx = f""".version 8.5
.target sm_80
.address_size 64
.global .b32 lock;
{newline.join(writer.variables + writer.functions)}
.visible .entry k(.param .u64 in, .param .u64 out, .param .u64 counters, .param .u32 seed) {{
.reg .b32 %r<{REGISTERS}>, %m<{writer.names + 1}>, %t, %k, %x, %y, %lane, %warp, %block, %threads, %seed;
.reg .b64 %in, %out, %counters, %local, %own, %a, %w;
.reg .pred %p<{writer.names + 1}>, %true;
.reg .b16 %h; .reg .f32 %f<2>; .reg .f64 %d<2>;
.local .align 4 .b32 scratch[8];
.shared .align 4 .b32 tile[480];
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; ld.param.u64 %counters, [counters]; ld.param.u32 %seed, [seed];
mov.u32 %t, %tid.z; mov.u32 %k, %ntid.y; mov.u32 %x, %tid.y; mad.lo.u32 %t, %t, %k, %x;
mov.u32 %threads, %ntid.x; mov.u32 %x, %tid.x; mad.lo.u32 %t, %t, %threads, %x;
mul.lo.u32 %threads, %threads, %k; mov.u32 %k, %ntid.z; mul.lo.u32 %threads, %threads, %k;
mov.u32 %lane, %laneid; shr.u32 %warp, %t, 5; mov.u32 %block, %ctaid.x; mov.pred %true, -1;
mad.lo.u32 %k, %block, %threads, %t; mad.wide.u32 %out, %k, {4 * words}, %out;
mov.u64 %local, scratch; mov.u64 %own, tile; mad.wide.u32 %own, %t, 12, %own;
and.b32 %k, %k, {INPUT_WORDS - 1}; mad.wide.u32 %a, %k, 4, %in; ld.global.u32 %x, [%a];
{newline.join(start)}
{"bar.sync 0;" if writer.wildness else ""}
{newline.join(writer.lines)}
FINISH:
{newline.join(finish)}
ret;
}}
"""
    return Kernel(ptx, writer.dice.choice(writer.shapes), words)
