"""What zl can tell about itself and the machine: the diagnosis and the log."""

from __future__ import annotations

import atexit
import logging
from dataclasses import dataclass
from typing import Literal

from . import raw
from ._convert import Names, Path, c_string, decode, from_struct, listed, sized
from ._handles import callback, create

_VERDICTS = Names("verdict", "ZL_VERDICT_")
_LEVELS = Names("level", "ZL_LOG_")


@dataclass(frozen=True)
class Finding:
    topic: str  #: Such as "gpu", "driver", "access" or "hip".
    verdict: Literal["good", "note", "problem"]
    text: str
    advice: str  #: The next step, or "".


def diagnose(root: Path | None = None) -> tuple[Finding, ...]:
    """What this machine has for GPUs, and what it lacks. `root` stands in for / in reading /sys and /dev."""
    options = sized(raw.zl_diagnose_options, root=c_string(root))
    diagnosis = create(raw.zl_diagnosis_free, raw.zl_diagnose, options)
    return tuple(
        from_struct(Finding, found.contents, verdict=_VERDICTS.name(found.contents.verdict))
        for found in listed(raw.zl_diagnosis_finding, diagnosis)
    )


def _log(_: object, level: int, message: bytes) -> None:
    with callback():
        logging.getLogger("zl").log(getattr(logging, _LEVELS.name(level).upper()), "%s", decode(message))


_log_function = raw.zl_log_function(_log)


def set_log_level(level: Literal["off", "error", "warning", "info", "debug"]) -> None:
    """Sends the library's messages up to `level` to the logger named "zl"."""
    raw.zl_log_set(_LEVELS.value(level), _log_function, None)
    atexit.unregister(_silence)
    atexit.register(_silence)


def _silence() -> None:
    raw.zl_log_set(raw.ZL_LOG_OFF, raw.zl_log_function(), None)
