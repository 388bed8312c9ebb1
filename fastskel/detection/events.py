"""Announcing a stream's actions while they are under way."""

from collections.abc import Iterable, Iterator

from ..data.dataset import Segment
from .stream import Stream


def announce(stream: Stream, pushes: Iterable[list[Segment]]) -> Iterator[tuple[str, int, Segment]]:
    """Each action's start, then its end, or a cancel if later frames showed it to be wrong.

    `pushes` yields what each push to the stream returned. An event is (kind, frame, action).
    """
    started: list[Segment] = []
    frame = -1

    def ends(finished: list[Segment]) -> Iterator[tuple[str, int, Segment]]:
        for segment in finished:
            if own := [each for each in started if _is_same_action(each, segment)]:
                started.remove(own[0])
            else:
                yield "start", frame, segment
            yield "end", frame, segment

    for frame, finished in enumerate(pushes):
        yield from ends(finished)
        pending = stream.pending
        for shown in started[:]:
            started.remove(shown)
            if later := [each for each in pending if _is_same_action(shown, each)]:
                pending.remove(later[0])
                started.append(later[0])
            else:
                yield "cancel", frame, shown
        started += pending
        yield from (("start", frame, segment) for segment in pending)
    yield from ends(stream.flush())
    yield from (("cancel", frame, shown) for shown in started)


def _is_same_action(one: Segment, other: Segment) -> bool:
    return one.label == other.label and one.start < other.stop and other.start < one.stop
