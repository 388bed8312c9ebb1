"""Results to standard output; notes and progress to standard error."""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

_QUIET_SECONDS = 0.5  # work that ends sooner shows no bar
_SECONDS_BETWEEN_LINES = 5


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def show(args: argparse.Namespace, for_programs: Any, for_people: Any) -> None:
    print(json.dumps(for_programs) if args.json else for_people)


def require_writable(output: Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse before the work, not after it."""
    if output.is_dir():
        raise ValueError(f"{output} is a folder; name a file to write")
    if not output.parent.is_dir():
        raise ValueError(f"{output}: the folder {output.parent} does not exist")
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also the input; name another file to write")


class Progress:
    """Follows the outermost task: as a bar on a terminal with tqdm, else as an occasional line."""

    def __init__(self) -> None:
        self._task: str | None = None
        self._bar: Any = None
        self._since = 0.0
        self._said_compiling = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_task()

    def compiling(self) -> None:
        if not self._said_compiling:
            self._said_compiling = True
            say("compiling kernels for this CPU; they are cached for later runs")

    def advance(self, task: str, done: int, total: int) -> None:
        if self._task is None:
            self._task, self._since = task, time.monotonic()
        if task != self._task:
            return
        waited = time.monotonic() - self._since
        if done >= total:
            self._end_task()
        elif self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif waited > _QUIET_SECONDS and sys.stderr.isatty() and find_spec("tqdm"):
            from tqdm import tqdm

            self._bar = tqdm(desc=task, total=total, initial=done, leave=False, unit="")
        elif waited > _SECONDS_BETWEEN_LINES:
            self._since = time.monotonic()
            say(f"{task}: {done} of {total}")

    def _end_task(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._task = self._bar = None
