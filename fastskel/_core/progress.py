"""Progress of long work. The library is silent unless a listener is installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Listener(Protocol):
    def advance(self, task: str, done: int, total: int) -> None: ...

    def compiling(self) -> None: ...


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener.advance(task, done, total)


def announce_compilation() -> None:
    if listener := _listener.get():
        listener.compiling()
