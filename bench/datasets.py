"""The public data sets, which are not part of the project: FASTSKEL_DATA names their folder."""

import functools
import os
import warnings
from pathlib import Path

import fastskel as fs

from .harness import Unavailable


def data_path(name):
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    path = Path(os.environ.get("FASTSKEL_DATA", default), name)
    if not path.exists():
        raise Unavailable(f"needs {name} in the folder that FASTSKEL_DATA names")
    return path


@functools.cache
def load(name, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fs.DataWarning)
        return fs.load(data_path(name), **options)


def action3d_557():
    """The clips of MSR Action3D that the literature uses."""
    data = load("msr-action3d")
    listed = set(data_path("msr-action3d-557.txt").read_text().split())
    return data[[name in listed for name in data.names]]
