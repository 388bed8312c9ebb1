"""`fastskel export`."""

import argparse

from ..models import load_model
from ..native import export
from ..native.objects import CPUS, TARGETS
from . import console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a file that `fastskel train` wrote")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--name", default="model", help="of the files, and the prefix in C")
    parser.add_argument(
        "--cpu", choices=CPUS, default="baseline", help="native is faster, but not portable"
    )
    parser.add_argument("--target", choices=TARGETS, help="default: this machine")
    console.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    paths = export(model, args.output, args.name, cpu=args.cpu, target=args.target)
    if not any(path.suffix == ".py" for path in paths):
        console.say(
            "note: without a working C compiler for this target, no shared library was made"
        )
    console.show(args, {"files": list(map(str, paths))}, "\n".join(map(str, paths)))
