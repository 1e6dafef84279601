"""Keeps an interrupt from being lost."""

import _thread
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

_AGAIN_AFTER_SECONDS = 0.01


@contextmanager
def interrupts_kept() -> Iterator[None]:
    """Python drops an error that is raised in a finalizer or a callback of the collector. One there is sent again."""
    before = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if issubclass(dropped.exc_type, KeyboardInterrupt | dg.DagsterExecutionInterruptedError):
            threading.Timer(_AGAIN_AFTER_SECONDS, _thread.interrupt_main).start()
        else:
            before(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = before
