"""The options that say which data to read, and how."""

import argparse
from typing import Any

from ..data.dataset import Dataset
from ..formats import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="a file or folder of clips")


def read(args: argparse.Namespace, model: Any = None, **options: Any) -> Dataset:
    return load(args.path, **options)
