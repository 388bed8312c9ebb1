"""Finding the recordings under a path, and the reader for each."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from .._core.progress import report
from . import arrays, keypoints, nesting, tables
from .bvh import read_bvh
from .files import first_lines
from .kinect import is_daily, read_daily, read_ntu
from .recording import FEW_POSES, Reading, Recording, Source
from .research import CLIP_FILE, UTKINECT_FILE, UTKINECT_LABELS, read_clip, read_utkinect
from .timeline import Stamp, stamp_of

SKELETON_FILE = "skeleton.json"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|__pycache__$")
_PROSE = re.compile(r"(readme[^.]*|licen[cs]e|requirements|classes)(\.txt|\.md)?", re.IGNORECASE)
_LISTS_JOINTS = re.compile(r'"joints"\s*:\s*\[\s*"')
_PUBLIC_FILE = re.compile(f"{CLIP_FILE.pattern}|{UTKINECT_FILE.pattern}", re.IGNORECASE)
_MAX_STRAYS = 10
_LARGEST_FRAME_FILE = 2**18  # bytes
_NO_STAMP = Stamp("", 0, True)
_POSE_COUNTERS = {".npy": arrays.count_poses, ".json": nesting.count_poses} | dict.fromkeys(
    TABLE_SUFFIXES, tables.count_poses
)


def _read_text_file(source: Source, reading: Reading) -> Recording:
    if CLIP_FILE.fullmatch(source.path.name):
        return read_clip(source, reading)
    if UTKINECT_FILE.fullmatch(source.path.name):
        return read_utkinect(source, reading)
    if is_daily(first_lines(source.path)):
        return read_daily(source, reading)
    return tables.read_table(source, reading)


READERS: dict[str, Callable[[Source, Reading], Recording]] = (
    dict.fromkeys(TABLE_SUFFIXES, _read_text_file)
    | dict.fromkeys([".json", ".jsonl", ".ndjson"], keypoints.read_json)
    | {".npy": arrays.read_npy, ".npz": arrays.read_npz, ".skeleton": read_ntu, ".bvh": read_bvh}
)


def read_source(source: Source, reading: Reading) -> Recording:
    reader = READERS.get(source.path.suffix.lower())
    if reader is None:
        raise ValueError(f"{source.path} is not in a known format: {', '.join(READERS)}")
    return reader(source, reading)


def read_sources(sources: list[Source], reading: Reading) -> tuple[list[Source], list[Recording]]:
    """The sources that are no strays, and their recordings.

    A stray, such as a list of classes, cannot be read, is smaller than the recordings together,
    and differs from them all in suffix or depth. Any other unreadable file is a damaged recording.
    """
    kept, recordings = [], []
    faults: list[tuple[Source, str]] = []
    for done, source in enumerate(sources, 1):
        try:
            recordings.append(read_source(source, reading))
            kept.append(source)
        except ValueError as error:
            if source.frame_files or len(faults) == _MAX_STRAYS:
                raise
            faults.append((source, str(error)))
        report("reading", done, len(sources))
    if faults:
        kinds = set(map(_kind, kept))
        n_bytes = sum(each.path.stat().st_size * (len(each.frame_files) or 1) for each in kept)
        for source, message in faults:
            if _kind(source) in kinds or source.path.stat().st_size >= n_bytes:
                raise ValueError(message)
            reading.notes.append(f"{source.path.name} was passed over ({message})")
    return kept, recordings


def _kind(source: Source) -> tuple[str, int, bool]:
    return source.path.suffix.lower(), source.name.count("/"), bool(source.frame_files)


def is_skeleton_file(path: Path) -> bool:
    """Recordings are called skeleton.json too."""
    return path.is_file() and bool(_LISTS_JOINTS.search("".join(first_lines(path, 2**16))))


def find_sources(root: Path, reading: Reading) -> list[Source]:
    """In natural order, each named by its path below `root` without the suffix."""
    if not root.is_dir():
        root.stat()
        return [Source(root.stem, root)]
    sources: list[Source] = []
    skipped: Counter[str] = Counter()
    for folder, names in walk(root, set()):
        files = []
        for name in names:
            stem, dot, suffix = name.rpartition(".")
            # KARD has each clip twice.
            is_twin = name.endswith("_screen.txt") and name[:-10] + "realworld.txt" in names
            if is_twin or dot + suffix.lower() not in READERS:
                skipped["_screen.txt" if is_twin else dot + suffix] += 1
            else:
                files.append((stem, dot + suffix))
        sources += _group_frames(folder, files, folder.relative_to(root).parts, reading)
    if not sources:
        raise ValueError(f"{root} holds no file in a known format: {', '.join(READERS)}")
    if skipped:
        kinds = ", ".join(f"{count} {kind}" for kind, count in skipped.most_common(5))
        reading.notes.append(f"files that were not read: {kinds}")
    return sorted(sources, key=lambda source: (_natural_key(source.name), source.path))


def _natural_key(name: str) -> list[str | int]:
    """Sorts `clip2` before `clip10`."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def walk(folder: Path, seen: set[str]) -> Iterator[tuple[Path, set[str]]]:
    """Each folder and the names of its files. Links are followed, but never in a circle."""
    if (real := os.path.realpath(folder)) not in seen:
        seen.add(real)
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not _HIDDEN.match(entry.name)]
        files = {
            entry.name for entry in entries if entry.is_file() and not _PROSE.fullmatch(entry.name)
        }
        if SKELETON_FILE in files and is_skeleton_file(folder / SKELETON_FILE):
            files.remove(SKELETON_FILE)
        yield folder, files - {UTKINECT_LABELS, *map(arrays.labels_file_of, files)}
        for name in sorted(entry.name for entry in entries if entry.is_dir()):
            yield from walk(folder / name, seen)


def _group_frames(
    folder: Path, files: list[tuple[str, str]], levels: tuple[str, ...], reading: Reading
) -> Iterator[Source]:
    """Files (stem, suffix) that each hold a frame and differ only in number are one recording."""
    series: dict[tuple[str | None, str], list[tuple[Stamp, str, str]]] = defaultdict(list)
    are_labelled = reading.label_column or reading.subject_column  # so each table is a clip
    kinds = _POSE_COUNTERS.keys() - (TABLE_SUFFIXES if are_labelled else ())
    for stem, suffix in files:
        may_be_frame = suffix.lower() in kinds and not _PUBLIC_FILE.match(stem + suffix)
        stamp = stamp_of(stem) if may_be_frame else None
        series[stamp and stamp.prefix, suffix.lower()].append((stamp or _NO_STAMP, stem, suffix))
    for (prefix, kind), members in series.items():
        stamps, stems, suffixes = zip(*sorted(members), strict=True)
        names = [stem + suffix for stem, suffix in zip(stems, suffixes, strict=True)]
        if prefix is None or len(names) == 1 or not _hold_frames(folder, names, kind):
            for stem, name in zip(stems, names, strict=True):
                yield Source("/".join([*levels, stem]), folder / name)
        elif len(set(times := [stamp.time for stamp in stamps])) < len(names):
            raise ValueError(f"{folder}: two files named {prefix}... have the same frame number")
        else:
            own = [prefix.strip(" _-.") or "frames"] if len(series) > 1 else []
            name = "/".join([*levels, *own]) or folder.resolve().name
            paths = [f"{folder}{os.sep}{name}" for name in names]
            yield Source(name, folder / names[0], paths, times, stamps[0].is_count)


def _hold_frames(folder: Path, names: list[str], suffix: str) -> bool:
    """Whether numbered files hold a frame each, not a clip, by the first that show anyone."""
    counts: list[int] = []
    for path in map(folder.joinpath, names):
        is_large = path.stat().st_size >= _LARGEST_FRAME_FILE
        if is_large or (count := _POSE_COUNTERS[suffix](path)) > FEW_POSES:
            return False
        counts += [count] if count else []
        if len(counts) == 3:
            break
    return min(counts, default=0) <= FEW_POSES // 2
