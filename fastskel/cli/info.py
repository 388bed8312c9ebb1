"""`fastskel info`."""

import argparse

from . import console, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_arguments(parser)
    console.add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    data = reading.read(args)
    console.show(args, {"format": data.format, "clips": len(data)}, data)
