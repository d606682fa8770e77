"""A long call's progress in a notebook."""

import sys
import time
from html import escape
from typing import Any

_QUIET_SECONDS = 1.0


class Bar:
    """It appears after a second, and goes when it is deleted. Outside a notebook it does nothing."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._handle: Any = None

    def show(self, unit: str, done: int, total: int) -> None:
        ipython = sys.modules.get("IPython")
        seconds = time.monotonic() - self._start
        if seconds < _QUIET_SECONDS or ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
            return
        share = f' value="{done}" max="{total}"' if total else ""
        words = f"{done:,} of {total:,} {unit}" if total else f"{done:,} {unit}" if unit else "working"
        words += f", {seconds:.0f} s"
        bundle = {"text/html": f"<progress{share}></progress> {escape(words)}", "text/plain": words}
        if self._handle is None:
            self._handle = ipython.display.display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)

    def __del__(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)
