"""Ctrl-C and SIGTERM, heard where it is safe."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Terminated(KeyboardInterrupt):
    """SIGTERM has arrived."""


@contextmanager
def _handling(numbers: tuple[int, ...], handler: Callable[[int, object], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {n: known for n in numbers if is_main and (known := signal.getsignal(n)) not in (None, signal.SIG_IGN)}
    try:
        for number in earlier:
            signal.signal(number, handler)
        yield
    finally:
        for number, known in earlier.items():
            signal.signal(number, known)


@contextmanager
def terminable() -> Iterator[None]:
    """In the block, SIGTERM unwinds the program as Ctrl-C does."""

    def end(*_: object) -> None:
        raise Terminated("SIGTERM")

    with _handling((signal.SIGTERM,), end):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """The first signal waits for the end of the block. A second does not, in case the block is stuck."""
    heard: list[int] = []

    def hear(number: int, _: object) -> None:
        if heard:
            raise KeyboardInterrupt
        heard.append(number)

    with _handling((signal.SIGINT, signal.SIGTERM), hear):
        yield
    if heard:
        signal.raise_signal(heard[0])
