"""The command line: arguments in, text out.

Each command is a module with `add_arguments(parser)` and `run(args)`. Only the one that is asked
for is imported, so `fastskel --help` loads neither NumPy nor Numba.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from .. import __version__
from .._core import progress
from .._core.errors import MissingExtraError
from .console import Progress, say

COMMANDS = {
    "demo": "train, evaluate and predict on synthetic actions",
    "info": "show what was understood of data, or of a model",
    "train": "fit a model and save it",
    "predict": "label clips with a saved model",
    "evaluate": "measure a method's accuracy on held-out clips",
    "detect": "find actions in an uncut recording or a live stream",
    "show": "draw a clip as an animation or a strip of poses",
    "convert": "write data as a native .npz or a tidy CSV",
    "export": "compile a model to an object file and a C header",
    "warmup": "compile every kernel into the cache",
}


class Parser(argparse.ArgumentParser):
    """Reports a mistake as any other bad input. `given` lets options depend on one another."""

    def __init__(self, given: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.given = given

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="fastskel", description="Skeleton-based action recognition on a CPU.")
    parser.add_argument("--version", action="version", version=f"fastskel {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if argv and argv[0] == name:
            module = import_module(f"{__name__}.{name}")
            command.given = argv[1:]
            command.set_defaults(run=module.run)
            module.add_arguments(command)
            return command.parse_args(argv[1:])
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input is one line on standard error, and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a label's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), Progress() as shown, progress.reporting_to(shown):
            warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
            args = _parse(sys.argv[1:] if argv is None else argv)
            args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has seen enough; spare the flush at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError, MissingExtraError) as error:
        named = (
            isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        )
        say(f"fastskel: {' '.join(str(named or error).split()) or 'out of memory'}")
        return 2
    return 0
