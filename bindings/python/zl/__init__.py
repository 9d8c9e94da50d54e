"""Runs CUDA kernels on AMD GPUs, on NVIDIA's and on the CPU.

CUDA C++ --compile_cuda--> PTX --parse--> Module --lower--> Code --load--> Program

`SourceModule` and `jit` go all the way in one call. `zl.raw` is the C API itself.
"""

from . import _numpy, cache, ops, random, raw  # noqa: F401 (_numpy enters its functions in a table)
from ._arguments import In, InOut, Out
from ._array import Array
from ._code import (
    Code,
    CodeObject,
    LowerOptions,
    Pass,
    emit,
    emit_llvm,
    is_code,
    llvm_version,
    lower,
    lower_llvm,
    merge,
    open_code,
    passes,
    targets,
    write_file,
)
from ._device import Device, DeviceInfo, device_names
from ._diagnosis import Finding, diagnose, set_log_level
from ._errors import (
    ArgumentError,
    CodeError,
    CompileError,
    CompilerWarning,
    DeviceError,
    Error,
    FileError,
    KernelAddressError,
    KernelAssertError,
    KernelError,
    KernelTrapError,
    LimitError,
    NoDeviceError,
    NotFoundError,
    OutOfMemoryError,
    PTXError,
    TargetError,
    UnsupportedError,
)
from ._graph import Graph, Instance, Node
from ._image import Image, is_image, open_image
from ._ir import is_ir, parse_ir
from ._kernel import Kernel, Resources
from ._makers import (
    arange,
    asarray,
    ascontiguousarray,
    empty_like,
    eye,
    full,
    full_like,
    identity,
    linspace,
    logspace,
    ones,
    ones_like,
    zeros_like,
)
from ._memory import empty, from_dlpack, register, to_device, zeros
from ._module import (
    Declaration,
    Function,
    Instruction,
    Label,
    Module,
    Operand,
    Register,
    link,
    opcodes,
    outline,
    parse,
)
from ._parameter import Parameter
from ._pool import Pool, PoolUsage
from ._profile import Profile, ProfileRow, Timer, profile
from ._program import Program, SourceModule, jit, load
from ._sharing import PeerInfo, Peering, SharedArray, after_value, peer_info, share, write_value
from ._source import Compilation, SourceOptions, compile_cuda, cuda_compiler
from ._stream import Event, Stream
from ._tensor_map import TensorMap
from ._texture import Surface, Texture, TextureArray
from ._virtual import AddressRange, Physical

__all__ = [
    "AddressRange",
    "ArgumentError",
    "Array",
    "Code",
    "CodeError",
    "CodeObject",
    "Compilation",
    "CompileError",
    "CompilerWarning",
    "Declaration",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Event",
    "FileError",
    "Finding",
    "Function",
    "Graph",
    "Image",
    "In",
    "InOut",
    "Instance",
    "Instruction",
    "Kernel",
    "KernelAddressError",
    "KernelAssertError",
    "KernelError",
    "KernelTrapError",
    "Label",
    "LimitError",
    "LowerOptions",
    "Module",
    "NoDeviceError",
    "Node",
    "NotFoundError",
    "Operand",
    "Out",
    "OutOfMemoryError",
    "PTXError",
    "Parameter",
    "Pass",
    "PeerInfo",
    "Peering",
    "Physical",
    "Pool",
    "PoolUsage",
    "Profile",
    "ProfileRow",
    "Program",
    "Register",
    "Resources",
    "SharedArray",
    "SourceModule",
    "SourceOptions",
    "Stream",
    "Surface",
    "TargetError",
    "TensorMap",
    "Texture",
    "TextureArray",
    "Timer",
    "UnsupportedError",
    "after_value",
    "arange",
    "asarray",
    "ascontiguousarray",
    "cache",
    "compile_cuda",
    "cuda_compiler",
    "device_names",
    "diagnose",
    "emit",
    "emit_llvm",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "identity",
    "is_code",
    "is_image",
    "is_ir",
    "jit",
    "link",
    "linspace",
    "llvm_version",
    "load",
    "logspace",
    "lower",
    "lower_llvm",
    "merge",
    "ones",
    "ones_like",
    "opcodes",
    "open_code",
    "open_image",
    "ops",
    "outline",
    "parse",
    "parse_ir",
    "passes",
    "peer_info",
    "profile",
    "random",
    "raw",
    "register",
    "set_log_level",
    "share",
    "targets",
    "to_device",
    "write_file",
    "write_value",
    "zeros",
    "zeros_like",
]

__version__: str = raw.zl_version().decode()

for _public in (open_code, parse, to_device, Error, *Error.__subclasses__(), *KernelError.__subclasses__()):
    _public.__module__ = __name__  # Pickles and tracebacks then name no private module.
