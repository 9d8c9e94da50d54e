"""Making modules without writing text, and copying them with changes."""

from __future__ import annotations

import ctypes
import itertools
import numbers
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np

from . import raw
from ._convert import Dimensions, Struct, c_string, dimensions, expect, expect_options, integer, sized
from ._handles import Resource, call, create
from ._module import (
    LINKAGES,
    OPERAND_KINDS,
    Declaration,
    Directive,
    Function,
    InitialAddress,
    Instruction,
    Linkage,
    Module,
    Operand,
    OperandKind,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: A string is a special register or "_", and a sequence is a list.
Value: TypeAlias = "Operand | int | float | str | Function | FunctionBuilder | Sequence[Value] | None"
_serial_numbers = itertools.count()
_lock = threading.RLock()  # A C builder takes one thread at a time, and ctypes lets go of the GIL.


class DeclarationOptions(TypedDict, total=False):
    space: str
    length: int  #: Makes it an array. 0 is one of unknown size, such as dynamic shared memory.
    initial: Any  #: Bytes, a number or numbers.
    lanes: int
    alignment: int
    linkage: Linkage
    is_managed: bool
    attributes: str  #: As PTX, such as ".ptr .global .align 16".
    source_type: str  #: As C++ has it, such as "float const*". A launch then checks its argument.


def _call(function: Callable[..., int], *arguments: object) -> None:
    with _lock:
        call(function, *arguments)


def _fetch_index(function: Callable[..., int], *arguments: object) -> int:
    index = ctypes.c_uint32()
    _call(function, *arguments, index)
    return index.value


def at(base: Value, offset: int = 0) -> Operand:
    """The address `[base+offset]`. A list as the base gives `[texture, {x, y}]`."""
    operand = _operand(base)
    return replace(
        operand, is_address=True, value=operand.value + integer("offset", offset, -(2**63), 2**63 - 1)
    )


def _operand(value: Value) -> Operand:
    if isinstance(value, Operand):
        return value
    if value is None:
        return Operand("none")
    if isinstance(value, str):
        return Operand("sink") if value == "_" else Operand("special", value)
    if isinstance(value, Function | FunctionBuilder):
        if isinstance(value, FunctionBuilder):
            return Operand("function", index=value.index, _scope=value._scope[:1])
        return Operand("function", value.name, index=value.index, _walked=(value._place[0].address,))
    if isinstance(value, numbers.Integral):
        return Operand("immediate", value=integer("a constant", value, -(2**63), 2**64 - 1))
    if isinstance(value, numbers.Real):
        return Operand("immediate", type="f64", value=int(np.float64(value).view(np.int64)))
    if isinstance(value, list | tuple):
        return Operand("list", elements=tuple(map(_operand, value)))
    raise TypeError(f"an operand cannot be a {type(value).__name__}")


def _to_struct(kind: type[Struct], source: Any, /, **given: object) -> Struct:
    """Fills a struct from the fields of a dataclass that have the same names."""
    for name in {each.name for each in fields(source)} - set(given):
        if hasattr(kind, name):
            value = getattr(source, name)
            given[name] = c_string(value) if isinstance(value, str) else value
    return sized(kind, **given)


def _declared(type_: str, name: str | None, options: DeclarationOptions) -> Declaration:
    expect_options("a declaration", options, DeclarationOptions)
    number = re.fullmatch(r"([bsuf])(8|16|32|64|128)(x2)?", expect("a declaration", type_, str))
    lanes = integer("lanes", options.get("lanes", 1))
    initial = options.get("initial", b"")
    if not isinstance(initial, bytes):
        if not number or number[2] == "128":
            raise TypeError(f"give the initial value of a .{type_} as bytes")
        dtype = np.dtype({"b": "u", "s": "i"}.get(number[1], number[1]) + str(int(number[2]) // 8))
        values = np.asarray(initial).astype(dtype)
        if dtype.kind != "f" and values.tolist() != np.asarray(initial).tolist():
            raise ValueError(f"the initial value does not fit in .{type_}")
        initial = values.tobytes()
    element_bytes = lanes * (int(number[2]) // (4 if number[3] else 8) if number else 8)
    size = element_bytes * integer("length", options.get("length", 0), high=2**48)
    return Declaration(
        name=name or "",
        space=options.get("space", ""),
        type=type_,
        initial=initial,
        bytes=size if "length" in options or len(initial) <= element_bytes else len(initial),
        alignment=integer("alignment", options.get("alignment", 0)),
        offset=0,
        linkage=options.get("linkage", "internal"),
        is_array="length" in options,
        is_managed=options.get("is_managed", False),
        lanes=lanes,
        attributes=options.get("attributes", ""),
        source_name=(name or "") if "source_type" in options else "",
        source_type=options.get("source_type", ""),
    )


def _declare(
    kind: OperandKind,
    scope: tuple[int, ...],
    function: Callable[..., int],
    place: tuple[object, ...],
    asked: tuple[str | Declaration, str | None, DeclarationOptions],
) -> Operand:
    type_, name, options = asked
    if isinstance(type_, Declaration) and options:
        raise TypeError("a Declaration takes no options: change it with dataclasses.replace")
    made = (
        replace(type_, name=name or type_.name)
        if isinstance(type_, Declaration)
        else _declared(type_, name, options)
    )
    initial = ctypes.cast(ctypes.c_char_p(made.initial), ctypes.POINTER(ctypes.c_uint8))
    linkage = LINKAGES.value(made.linkage)
    info = _to_struct(
        raw.zl_declaration_info, made, initial=initial, initial_bytes=len(made.initial), linkage=linkage
    )
    return Operand(kind, made.name, index=_fetch_index(function, *place, info), _scope=scope)


def _directive(directive: str | Directive) -> raw.zl_directive_info:
    if isinstance(directive, Directive):
        return _to_struct(raw.zl_directive_info, directive)
    return sized(raw.zl_directive_info, text=c_string(directive))


class Builder(Resource):
    """A module in the making. Each call checks what it adds, and one that fails changes nothing.

    `target` is what follows .target, by default "sm_80", and `ptx_version` is 85 for 8.5. `zl.edit` gives
    a builder that starts as a copy. `builder[name]` gives one of its functions.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        name: str | None = None,
        ptx_version: int = 0,
        address_bits: int = 0,
        original: Module | None = None,
    ) -> None:
        options = sized(
            raw.zl_builder_options,
            name=c_string(name),
            target=c_string(target),
            ptx_version=integer("ptx_version", ptx_version),
            address_bits=integer("address_bits", address_bits),
        )
        if original is None:
            self._owner = create(raw.zl_builder_free, raw.zl_builder_create, options)
        else:
            handle = expect("original", original, Module)._handle
            self._owner = create(raw.zl_builder_free, raw.zl_module_edit, handle, options)
        self._original = original and original._handle
        self._original_count = original._info.function_count if original else 0
        self._scope = (next(_serial_numbers),)
        self._names: dict[str, int] = {}  # Of the functions that were added or renamed.

    def __getitem__(self, function: str | Function) -> FunctionBuilder:
        if isinstance(function, Function):
            if function._place[0] is not self._original:
                raise ValueError(f"{function.name} is not of the module that this builder edits")
            return FunctionBuilder(self, function.index)
        if function in self._names or not self._original:
            return FunctionBuilder(self, self._names[function])
        name = c_string(function)
        return FunctionBuilder(self, _fetch_index(raw.zl_module_find_function, self._original, name))

    def _own(self, value: Value, function: int | None = None) -> Operand:
        """An operand is only an index, which elsewhere would name something else.

        A function that was added may be a copy of any that was walked, and so may a module that is all new.
        """
        operand = _operand(value)
        scope = (*self._scope, function)
        is_own = operand._scope == scope[: len(operand._scope)]
        if self._original and operand._walked:
            if operand.kind in ("variable", "function"):
                is_own = operand._walked[0] == self._original.address
            elif operand.kind in ("register", "local", "label") and (function or 0) < self._original_count:
                is_own = operand._walked == (self._original.address, function)
        if not is_own:
            raise ValueError(
                f"the {operand.kind} {operand.name or operand.index} is of another function or module"
            )
        return operand

    def _add_function(self, name: str, info: raw.zl_function_info) -> FunctionBuilder:
        self._names[name] = _fetch_index(raw.zl_builder_function, self._handle, info)
        return self[name]

    def kernel(
        self,
        name: str,
        *,
        linkage: Linkage = "visible",
        required_block: Dimensions | None = None,
        max_block: Dimensions | None = None,
        tuning: str = "",
    ) -> FunctionBuilder:
        """Adds an .entry. `tuning` has any other directives as PTX, such as ".maxnreg 64"."""
        info = sized(raw.zl_function_info, name=c_string(name), tuning=c_string(tuning), is_kernel=True)
        info.linkage = LINKAGES.value(linkage)
        if required_block is not None:
            info.required_block = dimensions("required_block", required_block)
        if max_block is not None:
            info.max_block = dimensions("max_block", max_block)
        return self._add_function(name, info)

    def function(
        self, name: str | Function, *, linkage: Linkage = "internal", tuning: str = ""
    ) -> FunctionBuilder:
        """Adds a .func, which has no body if it is "extern".

        Given a walked function or kernel, it adds one with the same name, linkage and directives.
        """
        if isinstance(name, Function):
            return self._add_function(name.name, name._info)
        info = sized(raw.zl_function_info, name=c_string(name), tuning=c_string(tuning))
        info.linkage = LINKAGES.value(linkage)
        return self._add_function(name, info)

    def variable(
        self, type: str | Declaration, name: str | None = None, **options: Unpack[DeclarationOptions]
    ) -> Operand:
        """Adds one to the module, by default in "global". `hold_address` adds a declaration's addresses."""
        return _declare(
            "variable", self._scope, raw.zl_builder_variable, (self._handle,), (type, name, options)
        )

    def hold_address(
        self, variable: Operand, target: Value | InitialAddress, offset: int = 0, *, generic: bool = False
    ) -> None:
        """Starts the element of a variable at `offset` bytes with the address of a function or a variable."""
        if not isinstance(target, InitialAddress):
            held = self._own(target)
            if held.kind not in ("function", "variable"):
                raise TypeError(
                    f"only a function or a variable of the module has an address, not a {held.kind}"
                )
            offset = integer("offset", offset, high=2**48)
            target = InitialAddress(
                offset, held.index, held.value, held.kind == "function", generic, False, 0
            )
        if self._own(expect("hold_address", variable, Operand)).kind != "variable":
            raise TypeError(f"only a variable of the module has an initial value, not a {variable.kind}")
        _call(raw.zl_builder_address, self._handle, variable.index, _to_struct(raw.zl_address_info, target))

    def directive(self, directive: str | Directive) -> None:
        """Adds a .file, a .pragma or a .section."""
        _call(raw.zl_builder_module_directive, self._handle, _directive(directive))

    def finish(self) -> Module:
        """Makes a module of what the builder holds now."""
        with _lock:
            return Module(create(raw.zl_module_free, raw.zl_builder_finish, self._handle))


def edit(
    module: Module, target: str | None = None, *, name: str | None = None, ptx_version: int = 0
) -> Builder:
    """A builder that starts as a copy of a module."""
    return Builder(target, name=name, ptx_version=ptx_version, original=expect("edit", module, Module))


def rename(module: Module, old: str, new: str) -> Module:
    """A copy of a module in which a kernel or a function has another name."""
    builder = edit(module, name=expect("rename", module, Module).name)
    builder[old].rename(new)
    return builder.finish()


class FunctionBuilder:
    """A place in a function, at first its end. As an operand it is the function.

    An operand is what a builder or a walk gave, a number, a special register such as "%tid.x", "_", a list of
    those, or an address from `zl.at`.
    """

    def __init__(
        self, builder: Builder, index: int, position: int = raw.ZL_POSITION_END, instruction: int = 0
    ) -> None:
        self._builder = expect("FunctionBuilder", builder, Builder)
        self.index = index  #: Among the module's functions.
        self._scope = (*builder._scope, index)
        self._position = position, instruction

    @property
    def _place(self) -> tuple[object, int]:
        return self._builder._handle, self.index

    def _call_here(self, function: Callable[..., int], *arguments: object) -> None:
        with _lock:
            call(raw.zl_builder_seek, *self._place, *self._position)
            call(function, *self._place, *arguments)

    def _own(self, value: Value) -> Operand:
        return self._builder._own(value, self.index)

    def _pack(self, values: Sequence[Value]) -> ctypes.Array[raw.zl_operand_spec]:
        packed = (raw.zl_operand_spec * len(values))()
        for into, operand in zip(packed, map(self._own, values), strict=True):
            into.kind = OPERAND_KINDS.value(operand.kind)
            into.index, into.value = operand.index, operand.value
            into.name, into.type = c_string(operand.name), c_string(operand.type)
            into.selector = c_string(operand.suffix or operand.selector)
            into.is_address, into.is_negated = operand.is_address, operand.is_negated
            if operand.elements:
                into.elements, into.element_count = self._pack(operand.elements), len(operand.elements)
        return packed

    # ---- Declaring

    def parameter(
        self, type: str | Declaration, name: str | None = None, **options: Unpack[DeclarationOptions]
    ) -> Operand:
        """Adds a last parameter, by default in "param". One in "reg" serves as a register."""
        return _declare("local", self._scope, raw.zl_builder_parameter, self._place, (type, name, options))

    def result(
        self, type: str | Declaration, name: str | None = None, **options: Unpack[DeclarationOptions]
    ) -> Operand:
        """As `parameter`, for what a .func returns."""
        return _declare("local", self._scope, raw.zl_builder_result, self._place, (type, name, options))

    def variable(
        self, type: str | Declaration, name: str | None = None, **options: Unpack[DeclarationOptions]
    ) -> Operand:
        """Adds a variable of the body: in "local", which is the default, in "shared" or in "param"."""
        return _declare("local", self._scope, raw.zl_builder_local, self._place, (type, name, options))

    def register(self, type: str, name: str | None = None) -> Operand:
        """Adds a register, such as a "pred" or an "f32"."""
        index = _fetch_index(raw.zl_builder_register, *self._place, c_string(type), c_string(name))
        return Operand("register", name or "", type, index=index, _scope=self._scope)

    def label(self, name: str | None = None) -> Operand:
        """Adds a label, which branches can name before `place` says where it stands."""
        index = _fetch_index(raw.zl_builder_label, *self._place, c_string(name))
        return Operand("label", name or "", index=index, _scope=self._scope)

    def rename(self, name: str) -> None:
        """Its callers follow."""
        _call(raw.zl_builder_rename, *self._place, c_string(name))
        self._builder._names[name] = self.index

    # ---- Statements

    def add(self, mnemonic: str, *operands: Value, guard: Operand | None = None) -> None:
        """Adds an instruction: `add("st.f32", zl.at(address, 4), x, guard=~p)`. `p|q` is two operands."""
        packed = self._pack(operands)
        predicate = None if guard is None else self._pack([guard])
        self._call_here(raw.zl_builder_instruction, predicate, c_string(mnemonic), packed, len(packed))

    def compute(self, mnemonic: str, *sources: Value) -> Operand:
        """Adds an instruction that writes a new register, and gives that: `compute("add.s32", i, 1)`."""
        packed, result = self._pack(sources), ctypes.c_uint32()
        self._call_here(raw.zl_builder_compute, c_string(mnemonic), packed, len(packed), result)
        return Operand("register", index=result.value, _scope=self._scope)

    def call(
        self, callee: Value, *arguments: Value, results: Sequence[Value] = (), guard: Operand | None = None
    ) -> None:
        """Adds a call of a function, or through a register."""
        self.add("call", results, callee, arguments, guard=guard)

    def place(self, label: Operand) -> None:
        """Puts a label before the next instruction."""
        if self._own(label).kind != "label":
            raise TypeError(f"place takes a label, not a {_operand(label).kind}")
        self._call_here(raw.zl_builder_place, label.index)

    def directive(self, directive: str | Directive) -> None:
        """Adds a .pragma, or a directive that a walk gave."""
        self._call_here(raw.zl_builder_directive, _directive(directive))

    def locate(self, file: str, line: int, column: int = 0) -> None:
        """Adds a .loc: the source line that a failure in the next instructions reports."""
        line, column = integer("line", line), integer("column", column)
        info = sized(raw.zl_directive_info, file=c_string(file), line=line, column=column)
        self._call_here(raw.zl_builder_directive, info)

    # ---- Editing. An instruction is one of the original's, or its index.

    def _index_of(self, instruction: Instruction | int) -> int:
        if not isinstance(instruction, Instruction):
            return integer("an instruction's index", instruction)
        original = self._builder._original
        if not original or instruction._walked != (original.address, self.index):
            raise ValueError(f"`{instruction}` is of another function or module")
        return instruction.index

    def _moved(self, position: int, instruction: Instruction | int | None = None) -> FunctionBuilder:
        index = 0 if instruction is None else self._index_of(instruction)
        _call(raw.zl_builder_seek, *self._place, position, index)
        return FunctionBuilder(self._builder, self.index, position, index)

    def start(self) -> FunctionBuilder:
        """The place before all of the original and its labels, which runs once."""
        return self._moved(raw.ZL_POSITION_START)

    def before(self, instruction: Instruction | int) -> FunctionBuilder:
        """The place after an instruction's labels, so that branches to them run it too."""
        return self._moved(raw.ZL_POSITION_BEFORE, instruction)

    def after(self, instruction: Instruction | int) -> FunctionBuilder:
        """The place before the next instruction's labels. It runs whatever this one's guard is."""
        return self._moved(raw.ZL_POSITION_AFTER, instruction)

    def replace(self, instruction: Instruction | int) -> FunctionBuilder:
        """Removes an instruction, and gives its place, which runs only where its guard holds."""
        return self._moved(raw.ZL_POSITION_INSTEAD, instruction)

    def remove(self, instruction: Instruction | int) -> None:
        """Its labels pass to whatever comes next."""
        _call(raw.zl_builder_remove, *self._place, self._index_of(instruction))
