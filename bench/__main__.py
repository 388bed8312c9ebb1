"""Time fastskel against whichever peers are installed, and print one Markdown table."""

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import pkgutil
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from . import cases
from .harness import CASES, measure
from .table import HEADER, draw_chart, format_row, is_against_a_peer, ratio


def register_cases():
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")


def measure_alone(name, n_cores=None):
    """Each case has a process of its own, free of other cases' threads and memory."""
    context = multiprocessing.get_context("spawn")
    with pinned(n_cores), ProcessPoolExecutor(1, context) as process:
        return process.submit(_measure_here, name).result()


@contextlib.contextmanager
def pinned(n_cores):
    """Libraries count their cores on import, so a child must start with the right ones."""
    if not n_cores:
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:n_cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def measure_row(name, n_cores, also_one_thread):
    row = measure_alone(name, n_cores)
    if also_one_thread and is_against_a_peer(row):
        row["one_thread"] = measure_alone(name, 1)
    return row


def _measure_here(name):
    register_cases()
    return measure(name)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the cases whose name has one of these")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    parser.add_argument("--threads", type=int, help="pin every library to this many cores (Linux)")
    parser.add_argument("--also-one-thread", action="store_true", help="repeat on one core (Linux)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write all measurements")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios")
    args = parser.parse_args()
    register_cases()
    names = [name for name in CASES if any(part in name for part in args.filters or [""])]
    if not names:
        parser.error("no case matches; see --list")
    if args.list:
        print("\n".join(names))
        return
    print(HEADER)
    rows = []
    for name in names:
        rows.append(measure_row(name, args.threads, args.also_one_thread))
        print(format_row(rows[-1]), flush=True)
    repeated = [row["one_thread"] for row in rows if "one_thread" in row]
    for title, some in (("against peers", rows), ("on one thread", repeated)):
        if ratios := [ratio(row) for row in some if is_against_a_peer(row)]:
            mean, least = statistics.geometric_mean(ratios), min(ratios)
            print(f"\n{len(ratios)} cases {title}: geometric mean {mean:.1f}x, least {least:.2f}x")
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))
    if args.chart:
        draw_chart(rows, args.chart)
    if any("failed" in row for row in rows + repeated):
        raise SystemExit("some results differ from a peer's")


if __name__ == "__main__":
    from bench.__main__ import main  # workers find functions by an importable module's name

    main()
