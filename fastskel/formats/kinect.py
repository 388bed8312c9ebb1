"""Text files that count their frames and bodies: NTU RGB+D, and MSR Daily Activity as released."""

import re
from pathlib import Path

import numpy as np

from ..data.skeleton import Skeleton
from .files import read_lines
from .numbers import Parser
from .people import Crowd
from .recording import Reading, Recording, Source, untracked
from .timeline import Timeline, arrange, gather

_NTU_NAME = re.compile(r"S\d{3}C\d{3}P(\d{3})R\d{3}(A\d{3})", re.IGNORECASE)


class _Walk:
    """Steps through a file's lines, collecting those that hold joints."""

    def __init__(self, path: Path) -> None:
        self.path, self.lines, self.at = path, read_lines(path), 0
        self.rows: list[str] = []
        self.starts: list[int] = []
        self.frames: list[int] = []

    def fault(self, message: str) -> ValueError:
        return ValueError(f"{self.path}, line {min(self.at, len(self.lines))}: {message}")

    def word(self) -> str:
        """The first word of the next line."""
        self.at += 1
        if self.at > len(self.lines):
            raise self.fault("the file is cut off")
        return self.lines[self.at - 1].lstrip().partition(" ")[0]

    def count(self, what: str) -> int:
        word = self.word()
        if not word.isdecimal() or len(word) > 18:
            raise self.fault(f"expected the number of {what}, not {word[:40]!r}")
        if int(word) > len(self.lines) - self.at:
            raise self.fault(f"it claims {int(word):,} {what}, more than follow; is it cut off?")
        return int(word)

    def body(self, frame: int, n_lines: int, step: int) -> None:
        self.rows += self.lines[self.at : self.at + n_lines : step]
        self.starts.append(self.at + 1)
        self.frames.append(frame)
        self.at += n_lines

    def poses(self, width: int, n_joints: int, step: int) -> np.ndarray:
        if any(map(str.strip, self.lines[self.at :])):
            raise self.fault("more frames follow than the first line says")
        numbers = np.add.outer(self.starts, np.arange(n_joints) * step).ravel()
        rows = Parser(self.path, width, range(3)).parse(self.rows, numbers)
        if len(rows) != len(self.rows):
            raise ValueError(f"{self.path} has an empty line where a joint should be")
        return rows[:, :3].reshape(-1, n_joints, 3)


def read_ntu(source: Source, reading: Reading) -> Recording:
    walk, ids = _Walk(source.path), []
    n_frames = walk.count("frames")
    for frame in range(n_frames):
        for _ in range(walk.count("bodies")):
            ids.append(walk.word())  # too long for a float
            if walk.count("joints") != 25:
                raise walk.fault("a body must have 25 joints")
            walk.body(frame, 25, 1)
    poses = walk.poses(12, 25, 1)
    bodies = np.unique(ids, return_inverse=True)[1]
    crowd = Crowd.of(poses, "xyz", bodies) if bodies.any() or reading.person != 0 else None
    recording = _recording(source, walk, poses, n_frames, crowd, reading)
    recording.format, recording.skeleton = "ntu", Skeleton.named("kinect25")
    if name := _NTU_NAME.search(source.path.name):
        for take in recording.takes:
            take.label, take.subject = name[2].upper(), int(name[1])
    return recording


def is_daily(lines: list[str]) -> bool:
    return bool(re.fullmatch(r"\s*\d+\s+20\s*\n\s*(0|40|80)\s*", "\n".join(lines[:2])))


def read_daily(source: Source, reading: Reading) -> Recording:
    """A body is 40 rows, in which world and screen coordinates alternate."""
    walk = _Walk(source.path)
    n_frames = walk.count("frames")
    for frame in range(n_frames):
        n_bodies, rest = divmod(walk.count("rows"), 40)
        if rest:
            raise walk.fault("a frame must have 40 rows a body")
        for _ in range(n_bodies):
            walk.body(frame, 40, 2)
    poses = walk.poses(4, 20, 2)
    is_crowd = len(set(walk.frames)) < len(poses) or reading.person != 0
    crowd = Crowd.of(poses, "xyz") if is_crowd else None
    return _recording(source, walk, poses, n_frames, crowd, reading)


def _recording(
    source: Source,
    walk: _Walk,
    poses: np.ndarray,
    n_frames: int,
    crowd: Crowd | None,
    reading: Reading,
) -> Recording:
    if not len(poses):
        return untracked(source, reading)
    timeline = Timeline(np.arange(n_frames), np.array(walk.frames, int), True)
    frames, takes = gather(source.name, poses, list(arrange(source.name, timeline, reading, crowd)))
    return Recording(source.path, "msr-daily", frames, takes, Skeleton.named("kinect20"), "xyz")
