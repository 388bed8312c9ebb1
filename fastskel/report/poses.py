"""Drawing clips upright."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from PIL import Image

from .._core.checks import real_number, whole_number
from .._core.files import PathLike, replacing
from ..data.dataset import Dataset
from ..data.skeleton import Skeleton, SkeletonLike, plain_name
from .canvas import BLUE, GREY, ORANGE, axis_or_new, plain

MAX_ANIMATION_FRAMES = 150  # a longer clip is thinned, and plays faster

_UPPER = ("head", "nose", "neck", "left_shoulder", "right_shoulder")
_LOWER = ("pelvis", "hips", "left_hip", "right_hip", "left_knee", "right_knee")
_FROM_IMAGES = ("nose", "thumb_tip")  # skeletons with these come from pictures, where y is down


def plot_poses(
    clip: Any,
    skeleton: SkeletonLike = None,
    ax: Axes | None = None,
    *,
    n_poses: int = 8,
    title: str = "",
) -> Axes:
    """Evenly spaced poses side by side, over their frame numbers. Left is orange, right blue."""
    points, body, tracked = _upright(clip, skeleton)
    frames = tracked[_spread(len(tracked), whole_number("n_poses", n_poses))]
    poses = points[frames]
    poses[..., 0] -= (np.nanmin(poses[..., :1], axis=1) + np.nanmax(poses[..., :1], axis=1)) / 2
    width, height = np.nanmax(poses, axis=(0, 1)) - np.nanmin(poses, axis=(0, 1))
    pitch = 1.15 * max(width, 0.55 * height) or 1.0
    places = pitch * np.arange(len(poses))
    poses[..., 0] += places[:, None]
    ax = axis_or_new(ax, 10, float(np.clip(0.8 + 10 * height / (pitch * len(poses)), 1.5, 3.2)))
    _draw(ax, poses, body)
    _frame_view(ax, poses, title)
    ax.set_xticks(places, list(map(str, frames)), size=8, color=GREY)
    return ax


def save_animation(
    clip: Any, path: PathLike, skeleton: SkeletonLike = None, *, fps: float = 20, title: str = ""
) -> None:
    """Write a clip as a GIF."""
    milliseconds = 1000 / real_number("fps", fps, 1, 50)
    points, body, _ = _upright(clip, skeleton)
    ax = axis_or_new(None, 4.5, 4.5)
    _frame_view(ax, points, title)
    canvas = FigureCanvasAgg(ax.figure)  # type: ignore[arg-type]
    canvas.draw()
    background, images = canvas.copy_from_bbox(ax.figure.bbox), []
    for frame in _spread(len(points), MAX_ANIMATION_FRAMES):
        canvas.restore_region(background)
        counter = ax.text(0, 0, f"frame {frame}", transform=ax.transAxes, size=8, color=GREY)
        for artist in (counter, *_draw(ax, points[frame : frame + 1], body)):
            ax.draw_artist(artist)
            artist.remove()
        images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3].copy()))
    with replacing(path) as file:
        images[0].save(
            file, "GIF", save_all=True, append_images=images[1:], duration=milliseconds, loop=0
        )


def _spread(n_items: int, most: int) -> np.ndarray:
    return np.linspace(0, n_items - 1, min(most, n_items)).round().astype(int)


def _upright(clip: Any, skeleton: SkeletonLike) -> tuple[np.ndarray, Skeleton, np.ndarray]:
    """The clip as (across, up) points, its skeleton, and its tracked frames."""
    data = Dataset([clip], skeleton=skeleton)
    frames = data.clips[0].astype(float)
    frames[~np.isfinite(frames).all(axis=2)] = np.nan
    tracked = np.flatnonzero(~np.isnan(frames).all(axis=(1, 2)))
    if not len(tracked):
        raise ValueError("the clip has no tracked frame to draw")
    body = data.skeleton or Skeleton([f"joint {i}" for i in range(frames.shape[1])])
    axis, sign = _vertical(frames, body)
    return np.stack([frames[..., 0], sign * frames[..., axis]], axis=-1), body, tracked


def _vertical(frames: np.ndarray, body: Skeleton) -> tuple[int, float]:
    """The axis and sign of up: along the trunk if that is upright, else the sensor's custom."""

    def centre(names: tuple[str, ...]) -> np.ndarray:
        points = frames[:, [joint for joint in map(body.find, names) if joint is not None]]
        seen = points[~np.isnan(points[..., 0])]
        return seen.mean(axis=0) if len(seen) else np.full(frames.shape[2], np.nan)

    trunk = centre(_UPPER) - centre(_LOWER)
    if (
        any(body.find(name) is not None for name in _FROM_IMAGES)
        and np.nanmedian(frames[..., 1]) > 0
    ):
        return 1, -1  # in a picture, even of a handstand
    if abs(trunk[1]) > 0.5 * np.linalg.norm(trunk):
        return 1, np.sign(trunk[1])
    if frames.shape[2] == 2:
        return 1, -1
    return (2, 1) if trunk[2] > 0.8 * np.linalg.norm(trunk) else (1, 1)


def _draw(ax: Axes, poses: np.ndarray, body: Skeleton) -> list[Any]:
    sides = [set(plain_name(joint).split("_")) for joint in body.joints]
    colours = np.array(
        [ORANGE if {"left", "l"} & s else BLUE if {"right", "r"} & s else GREY for s in sides]
    )
    # Hundreds of face points hang from one joint, and their bones would hide everything.
    n_children = np.bincount(np.add(body.parents, 1))
    bones = [bone for bone in body.bones if n_children[bone[0] + 1] <= 12]
    bones += [(i, twin) for i, twin in enumerate(body.mirror) if i < twin and _is_girdle(body, i)]
    ends = np.array(bones, int).reshape(-1, 2)
    lines = LineCollection(
        poses[:, ends].reshape(-1, 2, 2).tolist(),
        colors=np.tile(colours[ends[:, 1]], len(poses)).tolist(),
        linewidths=1.6,
    )
    ax.add_collection(lines, autolim=False)
    x, y = poses.reshape(-1, 2).T
    size = 9 if len(body) <= 100 else 1
    return [lines, ax.scatter(x, y, size, np.tile(colours, len(poses)).tolist(), linewidths=0)]


def _is_girdle(body: Skeleton, joint: int) -> bool:
    """A hip or shoulder that no spine joins to its twin, as in pose estimators' skeletons."""
    has_trunk = body.find("neck") is not None
    return not has_trunk and plain_name(body.joints[joint]).endswith(("_hip", "_shoulder"))


def _frame_view(ax: Axes, points: np.ndarray, title: str) -> None:
    low, high = np.nanmin(points, axis=(0, 1)), np.nanmax(points, axis=(0, 1))
    margin = np.maximum(0.04 * (high - low), 0.01 * (high - low).max() or 1.0)
    ax.set(xlim=(low[0] - margin[0], high[0] + margin[0]), xticks=[], aspect="equal")
    ax.set(ylim=(low[1] - margin[1], high[1] + margin[1]), yticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.set_title("\n".join(plain(line, 90) for line in title.splitlines()), size=10)
