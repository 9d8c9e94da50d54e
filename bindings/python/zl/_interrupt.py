"""Lets Ctrl-C, or any signal whose handler raises, end the main thread's waits.

Python runs signal handlers only between bytecodes. So libzl calls back during a long wait, and the exception
is kept here until the C call has returned.
"""

from __future__ import annotations

import _thread
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Generator

from . import raw


class Interrupts:
    def __init__(self) -> None:
        self._restart(threading.main_thread().ident)
        self._answer = self._answers()
        next(self._answer)
        self._function = raw.zl_interrupt_function(self._answer.send)
        os.register_at_fork(after_in_child=lambda: self._restart(threading.get_ident()))

    def _restart(self, main: int | None) -> None:
        self._main = main
        self.exception: BaseException | None = None
        self.needs_attention = True  # `attend` has something to do.
        self.giving_up = False
        self._asks_left: int | None = None  # Until a hurried free gives up.

    def _answers(self) -> Generator[bool, None, None]:
        """A handler runs as soon as Python is entered. Only a generator is inside its `try` by then."""
        while True:
            try:
                for _ in itertools.repeat(None):
                    if self._asks_left:
                        self._asks_left -= 1
                    yield self.giving_up or self._asks_left == 0
            except GeneratorExit:
                return
            except BaseException as exception:
                self.keep(exception)

    def keep(self, exception: BaseException) -> None:
        """Until zl is next called, no free waits either: one Ctrl-C is enough to unwind the stack."""
        self.exception = exception
        self.needs_attention = self.giving_up = True

    def raise_kept(self) -> None:
        if self.exception is not None and threading.get_ident() == self._main:
            try:
                raise self.exception
            finally:
                self.exception = None

    def attend(self) -> None:
        """Before a call."""
        if threading.get_ident() == self._main:
            self.raise_kept()
            self.needs_attention = self.giving_up = False
            raw.zl_interrupt_set(self._function, None)

    def hurried(self, free: Callable[[int], object]) -> Callable[[int], None]:
        """Makes a free that holds the main thread up for half a second at most. libzl completes it later."""
        thread = threading.get_ident  # The interpreter may clear this module's names first.

        def free_soon(handle: int) -> None:
            if thread() != self._main:
                free(handle)
                return
            try:
                self._asks_left = 25
                free(handle)
            finally:
                self._asks_left = None

        return free_soon

    def resend(self) -> None:
        """A destructor cannot raise, so Ctrl-C is sent again a moment later, unless a call has raised it."""
        if isinstance(self.exception, KeyboardInterrupt):
            _thread.start_new_thread(self._resend, (self.exception,))

    def _resend(self, exception: BaseException) -> None:
        time.sleep(0.05)
        if self.exception is exception and self._main is not None:
            self.exception = None
            signal.pthread_kill(self._main, signal.SIGINT)

    def end(self) -> None:
        """The interpreter is about to take the callback apart."""
        self._main = None
        raw.zl_interrupt_set(raw.zl_interrupt_function(), None)


interrupts = Interrupts()
