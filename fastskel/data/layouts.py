"""The built-in skeletons, as {joint: parent} in each maker's joint order.

A body part has the same name in all of them, so that joints can be matched between skeletons.
"""

from itertools import pairwise

Layout = dict[str, str | None]


def _chain(parent: str | None, joints: str, side: str = "") -> Layout:
    """Joints that each hang from the one before."""
    names = [side + joint for joint in joints.split()]
    return {names[0]: parent} | {child: above for above, child in pairwise(names)}


def _pairs(parents: dict[str, str], sides: tuple[str, str] = ("left_", "right_")) -> Layout:
    """Each joint on both sides in turn. A parent that starts with `*` is on the same side."""
    return {
        side + joint: parent.replace("*", side)
        for joint, parent in parents.items()
        for side in sides
    }


def _kinect(trunk: str, shoulder_parent: str) -> Layout:
    return (
        _chain(None, trunk)
        | _chain(shoulder_parent, "shoulder elbow wrist hand", "left_")
        | _chain(shoulder_parent, "shoulder elbow wrist hand", "right_")
        | _chain("pelvis", "hip knee ankle foot", "left_")
        | _chain("pelvis", "hip knee ankle foot", "right_")
    )


def _hand(side: str = "", root: str = "wrist", parent: str | None = None) -> Layout:
    layout = {side + root: parent} | _chain(
        side + root, "thumb_cmc thumb_mcp thumb_ip thumb_tip", side
    )
    for finger in ("index_finger", "middle_finger", "ring_finger", "pinky"):
        layout |= _chain(side + root, "mcp pip dip tip", f"{side}{finger}_")
    return layout


_ARMS = {"elbow": "*shoulder", "wrist": "*elbow"}
_LEGS = {"knee": "*hip", "ankle": "*knee"}
_FACE = {"eye": "nose", "ear": "*eye"}
_ROOT_NOSE: Layout = {"nose": None}

_COCO17 = _ROOT_NOSE | _pairs(_FACE | {"shoulder": "nose"} | _ARMS | {"hip": "*shoulder"} | _LEGS)
_MEDIAPIPE33 = (
    _ROOT_NOSE
    | _chain("nose", "eye_inner eye eye_outer", "left_")
    | _chain("nose", "eye_inner eye eye_outer", "right_")
    | _pairs({"ear": "*eye_outer"})
    | {"mouth_left": "nose", "mouth_right": "nose"}
    | _pairs({"shoulder": "nose"} | _ARMS | dict.fromkeys(["pinky", "index", "thumb"], "*wrist"))
    | _pairs({"hip": "*shoulder"} | _LEGS | {"heel": "*ankle", "foot_index": "*ankle"})
)

LAYOUTS: dict[str, Layout] = {
    "kinect20": _kinect("pelvis spine neck head", "neck"),
    "kinect25": _kinect("pelvis spine neck head", "spine_shoulder")
    | {"neck": "spine_shoulder", "spine_shoulder": "spine"}
    | {"left_hand_tip": "left_hand", "left_thumb": "left_wrist"}
    | {"right_hand_tip": "right_hand", "right_thumb": "right_wrist"},
    "openni15": {"head": "neck", "neck": "spine"}
    | _chain("neck", "shoulder elbow hand", "left_")
    | _chain("neck", "shoulder elbow hand", "right_")
    | _chain(None, "spine")
    | _chain("spine", "hip knee foot", "left_")
    | _chain("spine", "hip knee foot", "right_"),
    "jhmdb15": {"neck": "spine", "spine": None, "head": "neck"}
    | _pairs(
        {"shoulder": "neck", "hip": "spine", "elbow": "*shoulder"}
        | {"knee": "*hip", "wrist": "*elbow", "ankle": "*knee"},
        ("right_", "left_"),
    ),
    "coco17": _COCO17,
    "openpose18": {"nose": "neck", "neck": None}
    | _chain("neck", "shoulder elbow wrist", "right_")
    | _chain("neck", "shoulder elbow wrist", "left_")
    | _chain("neck", "hip knee ankle", "right_")
    | _chain("neck", "hip knee ankle", "left_")
    | _pairs(_FACE, ("right_", "left_")),
    "body25": {"nose": "neck", "neck": "pelvis"}
    | _chain("neck", "shoulder elbow wrist", "right_")
    | _chain("neck", "shoulder elbow wrist", "left_")
    | _chain(None, "pelvis")
    | _chain("pelvis", "hip knee ankle", "right_")
    | _chain("pelvis", "hip knee ankle", "left_")
    | _pairs(_FACE, ("right_", "left_"))
    | _chain("left_ankle", "big_toe small_toe", "left_")
    | {"left_heel": "left_ankle"}
    | _chain("right_ankle", "big_toe small_toe", "right_")
    | {"right_heel": "right_ankle"},
    "halpe26": _COCO17
    | {"nose": "neck", "head": "neck", "neck": "pelvis", "pelvis": None}
    | _pairs({"shoulder": "neck", "hip": "pelvis"})
    | _pairs({"big_toe": "*ankle", "small_toe": "*ankle", "heel": "*ankle"}),
    "mediapipe33": _MEDIAPIPE33,
    "hand21": _hand(),
    "holistic543": _MEDIAPIPE33
    | {f"face_{number}": "nose" for number in range(468)}
    | _hand("left_", "hand_wrist", "left_wrist")
    | _hand("right_", "hand_wrist", "right_wrist"),
}

# The kinect20 joint in each row of an MSR Action3D frame.
ACTION3D_JOINTS = (4, 8, 2, 1, 12, 16, 0, 5, 9, 6, 10, 7, 11, 13, 17, 14, 18, 15, 19, 3)
