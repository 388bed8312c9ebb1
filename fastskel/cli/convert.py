"""`fastskel convert`."""

import argparse
from pathlib import Path

from ..formats.writing import write, writer_for
from . import console, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .npz or .csv file")
    parser.add_argument("--uncut", action="store_true", help="keep recordings whole, with spans")
    console.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    writer_for(args.output)
    console.require_writable(args.output, [args.path])
    if Path(args.path).resolve() in args.output.resolve().parents:
        raise ValueError(f"{args.output} would be read as part of {args.path}; write it elsewhere")
    data = reading.read(args, cut=not args.uncut)
    write(data, args.output)
    result = {"output": str(args.output), "clips": len(data)}
    console.show(args, result, f"wrote {len(data)} clips to {args.output}")
