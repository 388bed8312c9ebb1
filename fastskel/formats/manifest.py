"""A table that lists recordings: file, label, and perhaps subject, start, stop and split."""

import dataclasses
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .._core.progress import report
from ..data.skeleton import plain_name
from .files import first_lines, read_lines
from .header import roles_of
from .labels import are_splits, is_test_split, typed_labels, typed_text
from .numbers import as_number, split
from .recording import Reading, Recording, Span
from .sources import READERS, TABLE_SUFFIXES, find_sources, read_source, walk
from .table_text import delimiter_of

_USUAL_NAME = re.compile(
    r"(manifest|labels|annotations|index|metadata)\.(csv|tsv|txt)", re.IGNORECASE
)
_MEANT_AS_LABELS = re.compile("manifest|labels|annotations", re.IGNORECASE)
_NAMES_A_FILE = re.compile("file|path|clip|video|seq|recording|take|trial|sample", re.IGNORECASE)
_NAMES_COORDINATES = re.compile(r"(?<![a-zA-Z])[xX](?![a-zA-Z])|[a-z]X\b|\b0\W+1\W+2\b")
_NAMES_A_BOUND = re.compile(r"(^|_)(start|stop|begin|end|onset|(first|last)_frame)(_|$)")
_NAMES_A_TIME = re.compile(r"_(s|ms|secs?|seconds|time)$")
_NAMES_A_RECORDING = re.compile(
    rf"^\W?[^,;/\\\t\n]*\w({'|'.join(map(re.escape, READERS))})\W+\w+\W*$", re.M
)
_LABELLING = {"label", "subject"}


class _Entry(NamedTuple):
    place: str  # the manifest and the line, for messages
    label: str | None
    subject: str | None
    start: str
    stop: str
    split: str


def find_manifest(path: Path) -> Path | None:
    """`path` itself if it is a manifest, or the one in that folder."""
    if path.is_dir():
        files = sorted(filter(_USUAL_NAME.fullmatch, os.listdir(path)))
        found = next((path / name for name in files if find_manifest(path / name)), None)
        for name in [] if found else filter(_MEANT_AS_LABELS.match, files):
            if _NAMES_A_RECORDING.search("\n".join(first_lines(path / name, 2000))):
                raise ValueError(f"{path / name} lists recordings; call its columns file and label")
        return found
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return None
    return path if _find_header(first_lines(path, 2000)) else None


def _find_header(lines: list[str]) -> tuple[int, dict[str, int]] | None:
    for index, line in enumerate(lines[:20]):
        names = split(line, delimiter_of(line))
        if len(names) <= 20 and _NAMES_A_FILE.search(line) and not _NAMES_COORDINATES.search(line):
            roles = roles_of(names)
            if roles.keys() & _LABELLING and (files := {"file", "clip"} & roles.keys()):
                return index, roles | {"file": roles[max(files)]}
    return None


def read_manifest(path: Path, reading: Reading, is_for_folder: bool) -> list[Recording]:
    listed, recordings, used = _entries(path, reading), [], [str(path)]
    for done, (name, entries) in enumerate(listed.items(), 1):
        has_spans = any(entry.start or entry.stop for entry in entries)
        # Spans count frames from the start of the recording, so it must stay in one piece.
        options = dataclasses.replace(reading, max_gap=float("inf")) if has_spans else reading
        sources = find_sources(_locate(path.parent, name, entries[0].place), options)
        for source in sources:
            stem = name.removesuffix(source.path.suffix)
            title = stem if len(sources) == 1 else f"{stem}/{source.name}"
            recordings.append(read_source(source._replace(name=title), options))
            _describe(recordings[-1], entries, has_spans)
            used += source.frame_files or [str(source.path)]
        report("reading", done, len(listed))
    if is_for_folder:
        _note_unlisted(path, used, reading)
    return recordings


def _note_unlisted(path: Path, used: list[str], reading: Reading) -> None:
    present = {
        os.path.abspath(os.path.join(folder, name))
        for folder, names in walk(path.parent, set())
        for name in names
        if name.lower().endswith(tuple(READERS))
    }
    if unlisted := present.difference(map(os.path.abspath, used)):
        example = os.path.basename(min(unlisted))
        reading.notes.append(
            f"{len(unlisted)} files, such as {example}, are not in {path.name} and were not read"
        )


def _require_spans_in_frames(place: str, names: list[str], roles: dict[str, int]) -> None:
    """Spans in seconds must be neither taken for frames nor passed over."""
    bounds = {at: name for at, name in enumerate(names) if _NAMES_A_BOUND.search(plain_name(name))}
    used = [names[roles[role]] for role in ("start", "stop") if role in roles]
    suspects = [name for name in used if _NAMES_A_TIME.search(plain_name(name))]
    if len(used) < 2:
        suspects += [name for at, name in bounds.items() if at not in roles.values()]
    if suspects:
        raise ValueError(
            f"{place}: cannot use the column {suspects[0].strip()!r}; give spans as frame numbers "
            "in columns called start and stop, or remove it"
        )


def _entries(path: Path, reading: Reading) -> dict[str, list[_Entry]]:
    lines = read_lines(path)
    header, roles = _find_header(lines) or (0, {})
    delimiter = delimiter_of(lines[header])
    _require_spans_in_frames(f"{path}, line {header + 1}", split(lines[header], delimiter), roles)
    rows = {
        number: cells
        for number, line in enumerate(lines[header + 1 :], header + 2)
        if "".join(cells := split(line, delimiter)).strip()
    }

    def column(role: str) -> list[str]:
        at = roles.get(role)
        return [
            "" if at is None else "".join(row[at : at + 1]).strip(' "') for row in rows.values()
        ]

    def labels(role: str) -> list[str | None]:
        cells = column(role)
        typed = typed_labels(Counter(cells), reading)
        return [typed[cell] or None for cell in cells]

    if "split" in roles and not are_splits(column("split"), reading):
        del roles["split"]
    entries = map(
        _Entry,
        (f"{path}, line {number}" for number in rows),
        *map(labels, ("label", "subject")),
        *map(column, ("start", "stop", "split")),
    )
    listed: dict[str, list[_Entry]] = {}
    for name, entry in zip(column("file"), entries, strict=True):
        listed.setdefault(name.replace("\\", "/"), []).append(entry)
    return listed


def _locate(folder: Path, name: str, place: str) -> Path:
    """The listed file; or its poses, if the video's name is listed or the suffix left out."""
    path = folder / name
    if name and "\0" not in name and path.name:
        if path.is_dir():
            return path
        stems = (path.name, path.stem, typed_text(path.name))
        for candidate in [path, *(path.parent / (stem + end) for stem in stems for end in READERS)]:
            if candidate.suffix.lower() in READERS and candidate.is_file():
                return candidate
    raise ValueError(f"{place}: there is no recording {name!r} in {folder}")


def _describe(recording: Recording, entries: list[_Entry], has_spans: bool) -> None:
    first = entries[0]
    if has_spans and len(recording.takes) > 1:
        raise ValueError(f"{first.place}: start and stop need a file with one recording in it")
    for entry in entries[1:]:
        if not has_spans or (entry.subject, entry.split) != (first.subject, first.split):
            raise ValueError(
                f"{entry.place}: this file was listed before; "
                "its rows need a start and a stop, and the same subject and split"
            )
    for take in recording.takes:
        take.subject = take.subject if first.subject is None else first.subject
        take.is_test = [bool(is_test_split(first.split))] if first.split else take.is_test
        if has_spans:
            take.label, take.spans = None, [_span(entry) for entry in entries]
        elif first.label is not None:
            take.label, take.spans = first.label, None


def _span(entry: _Entry) -> Span:
    """A stop of -1 is the end of the recording, whose length may not be known yet."""
    start, stop = as_number(entry.start or "0"), as_number(entry.stop or "-1")
    if start is None or stop is None or not (start.is_integer() and stop.is_integer()):
        raise ValueError(f"{entry.place}: start and stop must be frame numbers, counted from 0")
    if entry.label is None:
        raise ValueError(f"{entry.place}: the label is missing")
    return Span(entry.label, int(start), int(stop), place=entry.place)
