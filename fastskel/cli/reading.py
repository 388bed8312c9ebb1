"""The options that say which data to read, and how."""

import argparse
import re
from typing import Any

from ..data.dataset import Dataset
from ..formats import load


def _image_size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)[xX,](\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1280x720, not {text!r}")
    return int(sides[1]), int(sides[2])


def _number_or_name(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


# Each is the option of `load` by the same name: (type, placeholder, help).
_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "joints": (
        str,
        "LIST",
        "keep these: names, patterns, numbers or a skeleton (nose,*_hip,11-16)",
    ),
    "dims": (int, "N", "2 leaves out depth"),
    "image_size": (_image_size, "WxH", "in pixels, for coordinates that are shares of the image"),
    "min_visibility": (float, "V", "a joint rated lower is missing (default: by format)"),
    "person": (_number_or_name, "N", "whom to follow: 0 (the most prominent), 1, ... or all"),
    "max_gap": (float, "FRAMES", "split a recording where more frames are skipped (default: 60)"),
    "skeleton": (_number_or_name, "NAME", "for unnamed joints: a built-in, a JSON file or a count"),
    "coords": (str, "XYZC", "for unnamed columns, a joint's values: xy, xyz, xyc or xyzc"),
    "folders": (str, "LEVELS", "what each level of folders is, such as subject/label"),
    "label_column": (str, "NAME", "the column of labels, if its name is not a usual one"),
    "subject_column": (str, "NAME", "the column of subjects, likewise"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="a file, a folder or a manifest of recordings")
    group = parser.add_argument_group("reading (a model keeps the first four)")
    for name, (kind, placeholder, summary) in _OPTIONS.items():
        group.add_argument(
            f"--{name.replace('_', '-')}", type=kind, metavar=placeholder, help=summary
        )


def read(args: argparse.Namespace, model: Any = None, **options: Any) -> Dataset:
    """The data that `args` name; as `model` needs them, if one is given."""
    given = {name: value for name in _OPTIONS if (value := getattr(args, name, None)) is not None}
    return load(args.path, like=model, **given | options)
