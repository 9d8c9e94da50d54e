"""One exception for each status of the C API."""

from __future__ import annotations

from . import raw


class Error(Exception):
    """A failure that zl reports. Its text says where, what, and what to do; the attributes give the parts."""

    status = ""  #: Such as "ZL_ERROR_PTX".
    message = ""
    hint = ""
    file = ""
    line = 0
    column = 0
    source_line = ""


class ArgumentError(Error, ValueError):
    """The call was wrong: a size, a count, an unknown target."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is out of memory."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class PTXError(Error):
    """The text is not valid PTX."""


class UnsupportedError(Error):
    """The request is valid, but zl or this device cannot do it."""


class LimitError(Error):
    """A limit of zl or of the chip is passed."""


class NotFoundError(Error, LookupError):
    """There is no kernel, variable or function of that name."""


class CompileError(Error):
    """A CUDA C++ compiler or LLVM rejected its input."""


class CodeError(Error):
    """Saved code is damaged, or comes from a later release."""


class TargetError(Error):
    """The code was made for another processor."""


class NoDeviceError(Error):
    """The device or its runtime is missing or unusable."""


class DeviceError(Error):
    """The device's runtime reported a failure."""


class KernelError(Error):
    """A kernel failed as it ran. A wait for its stream or device raises this, and the device stays usable."""


class KernelAssertError(KernelError):
    """An assertion failed in a kernel."""


class KernelTrapError(KernelError):
    """A kernel trapped, or its threads wait for each other for good."""


class KernelAddressError(KernelError):
    """A kernel or a graph used an address that is not its own, or a stack overflowed."""


class CompilerWarning(UserWarning):
    """What a CUDA C++ compiler said about source that it accepted."""


_CLASSES: dict[int, type[Error]] = {
    raw.ZL_ERROR_ARGUMENT: ArgumentError,
    raw.ZL_ERROR_MEMORY: OutOfMemoryError,
    raw.ZL_ERROR_IO: FileError,
    raw.ZL_ERROR_PTX: PTXError,
    raw.ZL_ERROR_UNSUPPORTED: UnsupportedError,
    raw.ZL_ERROR_LIMIT: LimitError,
    raw.ZL_ERROR_NOT_FOUND: NotFoundError,
    raw.ZL_ERROR_COMPILE: CompileError,
    raw.ZL_ERROR_CODE: CodeError,
    raw.ZL_ERROR_TARGET: TargetError,
    raw.ZL_ERROR_NO_DEVICE: NoDeviceError,
    raw.ZL_ERROR_DEVICE: DeviceError,
    raw.ZL_ERROR_ASSERT: KernelAssertError,
    raw.ZL_ERROR_TRAP: KernelTrapError,
    raw.ZL_ERROR_ADDRESS: KernelAddressError,
}


def make_error(status: int, message: str, hint: str = "", text: str = "") -> Error:
    error = _CLASSES.get(status, Error)(text or (f"{message}\nhint: {hint}" if hint else message))
    error.status, error.message, error.hint = raw.zl_status_name(status).decode(), message, hint
    return error


def copy_error(handle: object) -> Error:
    """Makes an exception from a zl_error, which stays the caller's."""
    message, hint, text, file, source_line = (
        getattr(raw, f"zl_error_{part}")(handle).decode(errors="replace")
        for part in ("message", "hint", "text", "file", "source_line")
    )
    error = make_error(raw.zl_error_status(handle), message, hint, text.removeprefix("error: ").rstrip())
    error.file, error.source_line = file, source_line
    error.line, error.column = raw.zl_error_line(handle), raw.zl_error_column(handle)
    return error
