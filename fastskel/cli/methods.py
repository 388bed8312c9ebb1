"""Choosing a method and setting its parameters, for `train` and `evaluate`."""

import argparse
import json
from typing import Any

import fastskel

from ..data.dataset import Dataset
from . import Parser, reading

METHODS = {
    "recognizer": "ActionRecognizer",
    "mean3dj": "Mean3DJClassifier",
    "active-joints": "ActiveJointsClassifier",
    "detector": "ActionDetector",
}
_ALIASES = {"random_state": ["--seed"], "n_jobs": ["--jobs"]}
_PREFIX = "parameter_"


def add_arguments(parser: Parser) -> None:
    """`--method`, and each of that method's parameters as an option."""
    chooser = Parser(prog=parser.prog, add_help=False)
    for each in (chooser, parser):
        each.add_argument(
            "--method", choices=METHODS, default="recognizer", help="default: %(default)s"
        )
    method = chooser.parse_known_args(parser.given)[0].method
    group = parser.add_argument_group(f"parameters of --method {method}")
    defaults = _model_class(method)().get_params()
    defaults.pop("skeleton", None)  # comes with the data
    if "random_state" in defaults:
        defaults["random_state"] = 0  # the same command gives the same result
    for name, default in defaults.items():
        group.add_argument(
            f"--{name.replace('_', '-')}",
            *_ALIASES.get(name, []),
            dest=_PREFIX + name,
            type=_value,
            default=default,
            metavar="VALUE",
            help=f"default: {str(default).lower()}",
        )
    windows = parser.add_mutually_exclusive_group()
    windows.add_argument(
        "--window-frames",
        type=_value,
        default="auto",
        metavar="N",
        help="learn from windows of N frames, or 'none'; by default long recordings are cut",
    )
    windows.add_argument(
        "--per-row",
        dest="window_frames",
        action="store_const",
        const=1,
        help="learn each frame as a static pose",
    )


def build(args: argparse.Namespace) -> Any:
    given = {
        name.removeprefix(_PREFIX): value
        for name, value in vars(args).items()
        if name.startswith(_PREFIX)
    }
    return _model_class(args.method)(**given)


def read(args: argparse.Namespace) -> Dataset:
    """The data as the method learns from them: whole recordings for a detector, else clips."""
    if args.method == "detector" and args.window_frames != "auto":
        raise ValueError("a detector chooses its own windows; see --action-frames")
    return reading.read(args, cut=args.method != "detector")


def seed(args: argparse.Namespace) -> int:
    return getattr(args, f"{_PREFIX}random_state", None) or 0


def _model_class(method: str) -> Any:
    return getattr(fastskel, METHODS[method])


def _value(text: str) -> Any:
    """A number, none, true, false, a JSON list or object, or else the text itself."""
    words = {"none": None, "true": True, "false": False}
    for parse in (int, float, json.loads):
        try:
            return parse(text)
        except ValueError:
            continue
    return words.get(text.lower(), text)
