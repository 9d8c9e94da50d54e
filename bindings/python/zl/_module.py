"""Stage one: PTX becomes a module, which can be walked, printed and linked."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from . import raw
from ._convert import (
    Names,
    Struct,
    T,
    c_string,
    c_strings,
    c_text,
    decode,
    expect_separate,
    from_struct,
    listed,
    listed_names,
    sized,
)
from ._handles import Owner, Resource, bytes_at, call, create, fetch, fetch_bytes
from ._source import Compilation, Source

Linkage = Literal["internal", "visible", "weak", "common", "extern"]
OperandKind = Literal[
    "none", "sink", "register", "special", "immediate", "variable", "local", "function", "label", "list"
]
LINKAGES = Names("linkage", "ZL_LINKAGE_")
OPERAND_KINDS = Names("kind", "ZL_OPERAND_")


@dataclass(frozen=True, slots=True)
class InitialAddress:
    """An address in the initial value of a variable."""

    offset: int  #: Of the element that holds it, in bytes.
    index: int  #: Among the module's functions if `is_function`, and otherwise among its variables.
    addend: int
    is_function: bool
    is_generic: bool
    is_byte: bool  #: The element holds only the 8 bits from `shift` up.
    shift: int


@dataclass(frozen=True, slots=True)
class Declaration:
    """A variable, a parameter or a result. Types and spaces are spelled as in PTX, without the dot."""

    name: str
    space: str
    type: str  #: Of one element.
    initial: bytes = field(repr=False)  #: The start of its value. Addresses read as zero.
    bytes: int
    alignment: int
    offset: int  #: Of a kernel's parameter, in the packed arguments.
    linkage: Linkage
    is_array: bool
    is_managed: bool
    lanes: int  #: 2 or 4 for a vector or an array of them, and otherwise 1.
    attributes: str  #: As PTX, such as ".ptr .global .align 16".
    source_name: str  #: From `// zl.types`.
    source_type: str
    addresses: tuple[InitialAddress, ...] = ()


@dataclass(frozen=True, slots=True)
class Directive:
    """A .file, .section or .pragma, which has `text`, or else a .loc."""

    text: str
    instruction: int  #: In a body: the index of the one that follows it.
    file: str
    line: int
    column: int
    function_name: str
    is_inlined: bool
    inlined_file: str
    inlined_line: int
    inlined_column: int


@dataclass(frozen=True, slots=True)
class Block:
    """A basic block. Its edges are indices in the function's `blocks`."""

    instructions: range  #: Their indices.
    successors: tuple[int, ...]  #: The branch's targets, and then the next block if control can fall through.
    predecessors: tuple[int, ...]
    leaves: bool  #: Control can leave the function here: by ret, exit or trap, or by reaching its end.


@dataclass(frozen=True, slots=True)
class Register:
    name: str
    type: str


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    instruction: int  #: The index of the one that follows it.


@dataclass(frozen=True, slots=True)
class Operand:
    """What walking gives, and what a builder takes. `~` negates a predicate."""

    kind: OperandKind
    name: str = ""
    type: str = ""
    space: str = ""  #: Of an address: a state space, or "generic".
    value: int = 0  #: An immediate's bits, or the offset that is added to a register or a variable.
    index: int = 0  #: Among the registers, variables, functions or labels.
    elements: tuple[Operand, ...] = ()  #: Of a list. The register of a call has its .calltargets.
    selector: str = ""
    is_address: bool = False
    is_negated: bool = False
    is_written: bool = False
    suffix: str = ""  #: What follows an address: ".unified".
    _scope: tuple[int, ...] = field(default=(), repr=False, compare=False)  # Its builder, and its function.
    _walked: tuple[int, ...] = field(default=(), repr=False, compare=False)  # Its module, and its function.

    def __invert__(self) -> Operand:
        return replace(self, is_negated=not self.is_negated)

    @property
    def base(self) -> Operand:
        """An address without its brackets and its offset."""
        value = self.value if self.kind == "immediate" else 0
        return replace(self, is_address=False, value=value, space="", suffix="")


@dataclass(frozen=True, slots=True)
class Instruction:
    """`str` gives it as a line of PTX."""

    opcode: str  #: "fma"
    mnemonic: str  #: "fma.rn.ftz.f32"
    operands: tuple[Operand, ...]
    guard: str  #: The name of its predicate register, or "".
    guard_register: int
    guard_is_negated: bool
    line: int  #: In the PTX text.
    column: int
    source_file: str  #: From .loc.
    source_line: int
    source_column: int
    index: int  #: In its function.
    _text: str = field(repr=False)
    _walked: tuple[int, int] = field(repr=False, compare=False)  # Its module's address, and its function.

    @property
    def predicate(self) -> Operand | None:
        """Its guard as an operand, for a builder."""
        if not self.guard:
            return None
        guard = Operand("register", self.guard, "pred", index=self.guard_register, _walked=self._walked)
        return ~guard if self.guard_is_negated else guard

    def __str__(self) -> str:
        return self._text


def _describe(kind: type[Struct], function: Callable[..., int], *place: object) -> Struct:
    info = sized(kind)
    call(function, *place, info)
    return info


def _each(
    kind: type[T], struct: type[Struct], count: int, function: Callable[..., int], *place: object
) -> tuple[T, ...]:
    return tuple(from_struct(kind, _describe(struct, function, *place, index)) for index in range(count))


def _declaration(function: Callable[..., int], *place: object) -> Declaration:
    info = _describe(raw.zl_declaration_info, function, *place)
    initial = bytes_at(ctypes.addressof(info.initial.contents), info.initial_bytes) if info.initial else b""
    addresses = _each(
        InitialAddress, raw.zl_address_info, info.address_count, raw.zl_variable_address, *place
    )
    linkage = LINKAGES.name(info.linkage)
    return from_struct(Declaration, info, initial=initial, linkage=linkage, addresses=addresses)


def _operand(depth: int, walked: tuple[int, int], *place: object) -> Operand:
    function = (raw.zl_instruction_operand, raw.zl_operand_element, raw.zl_element_coordinate)[depth]
    info = _describe(raw.zl_operand_info, function, *place)
    elements = tuple(_operand(depth + 1, walked, *place, index) for index in range(info.element_count))
    kind = OPERAND_KINDS.name(info.kind)
    return from_struct(Operand, info, kind=kind, elements=elements, _scope=(), _walked=walked)


def _instruction(module: Owner, function: int, index: int) -> Instruction:
    place, walked = (module, function, index), (module.address, function)
    info = _describe(raw.zl_instruction_info, raw.zl_function_instruction, *place)
    operands = tuple(_operand(0, walked, *place, each) for each in range(info.operand_count))
    text = decode(fetch_bytes(raw.zl_instruction_print, *place))
    return from_struct(Instruction, info, operands=operands, index=index, _text=text, _walked=walked)


def _block(info: raw.zl_block_info) -> Block:
    return Block(
        range(info.first_instruction, info.first_instruction + info.instruction_count),
        tuple(info.successors[: info.successor_count]),
        tuple(info.predecessors[: info.predecessor_count]),
        info.leaves,
    )


@dataclass(frozen=True, eq=False)
class Function:
    """A kernel or a device function. Its parts are read when they are first asked for."""

    name: str
    file: str
    line: int
    column: int
    linkage: Linkage
    is_kernel: bool
    is_defined: bool
    parameter_bytes: int
    required_block: tuple[int, int, int]  #: Its .reqntid, or zeros.
    max_block: tuple[int, int, int]  #: Its .maxntid, or zeros.
    required_cluster: tuple[int, int, int]  #: Its .reqnctapercluster, or zeros.
    tuning: str  #: What only NVIDIA's compiler reads, as PTX: ".maxnreg 64".
    attributes: str  #: Its ".attribute(...)".
    is_alias: bool
    alias_of: int  #: The index of the function that it is another name for.
    index: int  #: In its module.
    _place: tuple[Owner, int] = field(repr=False)
    _info: raw.zl_function_info = field(repr=False)

    @cached_property
    def variables(self) -> tuple[Declaration, ...]:
        """Its results, then its parameters, then what its body declares."""
        count = self._info.variable_count
        return tuple(_declaration(raw.zl_function_variable, *self._place, index) for index in range(count))

    @property
    def results(self) -> tuple[Declaration, ...]:
        return self.variables[: self._info.result_count]

    @property
    def parameters(self) -> tuple[Declaration, ...]:
        return self.variables[self._info.result_count :][: self._info.parameter_count]

    @cached_property
    def registers(self) -> tuple[Register, ...]:
        """Only those that are used."""
        count = self._info.register_count
        return _each(Register, raw.zl_register_info, count, raw.zl_function_register, *self._place)

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        return _each(Label, raw.zl_label_info, self._info.label_count, raw.zl_function_label, *self._place)

    @cached_property
    def directives(self) -> tuple[Directive, ...]:
        count = self._info.directive_count
        return _each(Directive, raw.zl_directive_info, count, raw.zl_function_directive, *self._place)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """Its control-flow graph, in the order of the instructions. The first block is the entry."""
        flow = create(raw.zl_flow_free, raw.zl_function_flow, *self._place)
        return tuple(_block(each.contents) for each in listed(raw.zl_flow_block, flow))

    @cached_property
    def instructions(self) -> tuple[Instruction, ...]:
        return tuple(_instruction(*self._place, index) for index in range(self._info.instruction_count))


class Module(Resource):
    """Checked PTX, from `parse`, `link` or a builder. It never changes. `str` gives PTX, and it pickles."""

    def __init__(self, owner: Owner, /) -> None:
        self._take(owner, "zl.parse or zl.link")
        self._info = raw.zl_module_info.from_buffer_copy(raw.zl_module_describe(owner).contents)
        self.name = decode(self._info.name)
        self.target = decode(self._info.target)  #: Such as "sm_90a".
        self.target_options = decode(self._info.target_options)  #: The rest of .target, such as "debug".
        self.ptx_version: int = self._info.ptx_version  #: 85 for `.version 8.5`.
        self.ptx_architecture: int = self._info.ptx_architecture  #: 90 for sm_90 and sm_90a.
        self.address_bits: int = self._info.address_bits

    def _function(self, index: int) -> Function:
        place = self._handle, index
        info = _describe(raw.zl_function_info, raw.zl_module_function, *place)
        linkage = LINKAGES.name(info.linkage)
        return from_struct(Function, info, linkage=linkage, index=index, _place=place, _info=info)

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        """Kernels and device functions."""
        return tuple(map(self._function, range(self._info.function_count)))

    @property
    def kernels(self) -> tuple[Function, ...]:
        return tuple(function for function in self.functions if function.is_kernel)

    @cached_property
    def variables(self) -> tuple[Declaration, ...]:
        count = self._info.variable_count
        return tuple(_declaration(raw.zl_module_variable, self._handle, index) for index in range(count))

    def find_function(self, name: str) -> Function:
        return self._function(
            fetch(ctypes.c_uint32, raw.zl_module_find_function, self._handle, c_string(name))
        )

    @cached_property
    def directives(self) -> tuple[Directive, ...]:
        """Those outside its functions."""
        count = self._info.directive_count
        return _each(Directive, raw.zl_directive_info, count, raw.zl_module_directive, self._handle)

    def extract(self, *names: str) -> Module:
        """A module of these kernels or functions, and of all that they reach."""
        expect_separate("extract", names)
        texts = c_strings("extract", names)
        return Module(create(raw.zl_module_free, raw.zl_module_extract, self._handle, texts, len(texts)))

    def close(self) -> None:
        vars(self).pop("functions", None)
        super().close()

    def __str__(self) -> str:
        return decode(fetch_bytes(raw.zl_module_print, self._handle))

    def __repr__(self) -> str:
        return f"<zl.Module {self.name!r} for {self.target}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (str(self), self.name)


Ptx = Source | Compilation


def ptx_text(ptx: Any) -> bytes:
    return c_text(ptx.ptx if isinstance(ptx, Compilation) else ptx, (".ptx", ".ll", ".bc"))


def holds_ir(source: Ptx) -> bool:
    """A pipe can be read only once, and so counts as PTX."""
    if not isinstance(source, os.PathLike):
        start = ptx_text(source)
    elif os.path.isfile(source) and os.access(source, os.R_OK):
        with open(source, "rb") as file:
            start = file.read(1 << 16)
    else:
        return False
    return bool(raw.zl_is_ir(start, len(start)))


def read_ir(ir: Ptx, options: raw.zl_ir_options) -> Module:
    if isinstance(ir, os.PathLike):
        return Module(create(raw.zl_module_free, raw.zl_parse_ir_file, c_string(ir), options))
    data = ptx_text(ir)
    return Module(create(raw.zl_module_free, raw.zl_parse_ir, data, len(data), options))


def ir_options_like(options: raw.zl_lower_options | raw.zl_jit_options) -> raw.zl_ir_options:
    names = "name", "unoptimized", "uncached", "isolated", "time_limit_milliseconds", "memory_limit_bytes"
    return sized(
        raw.zl_ir_options, **{name: getattr(options, name) for name in names if hasattr(options, name)}
    )


def _read(ptx: Ptx, name: str | None, from_text: Callable[..., int], from_file: Callable[..., int]) -> Module:
    ptx = ptx if isinstance(ptx, os.PathLike) else ptx_text(ptx)
    if holds_ir(ptx):
        return read_ir(ptx, sized(raw.zl_ir_options, name=c_string(name)))
    options = sized(raw.zl_parse_options, name=c_string(name))
    if isinstance(ptx, os.PathLike):
        return Module(create(raw.zl_module_free, from_file, c_string(ptx), options))
    text = ptx_text(ptx)
    return Module(create(raw.zl_module_free, from_text, text, len(text), options))


def parse(ptx: Ptx, name: str | None = None) -> Module:
    """Parses and checks PTX or NVVM IR, or the file at a pathlib.Path. `name` is what messages call it."""
    return _read(ptx, name, raw.zl_parse, raw.zl_parse_file)


def outline(ptx: Ptx, name: str | None = None) -> Module:
    """As `parse`, but a large module leaves its kernels compressed, and can only be loaded and linked."""
    return _read(ptx, name, raw.zl_outline, raw.zl_outline_file)


def module_handle(module: Module | Ptx, options: raw.zl_lower_options | None = None) -> Owner:
    if options and not isinstance(module, Module) and holds_ir(module):
        module = read_ir(module, ir_options_like(options))
    return (module if isinstance(module, Module) else parse(module))._handle


def link(*modules: Module | Ptx) -> Module:
    """Joins modules into one, in which each .extern name has found its definition."""
    expect_separate("link", modules)
    owners = [module_handle(module) for module in modules]
    handles = (ctypes.c_void_p * len(owners))(*(owner.address for owner in owners))
    return Module(create(raw.zl_module_free, raw.zl_link, handles, len(handles)))


def opcodes() -> tuple[str, ...]:
    """The opcodes that zl can parse."""
    return listed_names(raw.zl_opcode_enumerate)
