"""Labels, subjects and splits from the names of folders and files."""

import re
from collections import Counter
from pathlib import Path

from .labels import is_test_split, typed_labels, typed_text
from .recording import Reading, Recording, Source

_SUBJECT = r"(?:s|p|sub|subj|subject|person|participant|user|actor|signer)[ _-]?\d+"
_SUBJECT_IN_NAME = re.compile(rf"(?:^|[ _-])({_SUBJECT})(?=$|[ _-])", re.IGNORECASE)
_TAKE_NUMBER = re.compile(
    r"(?:[ _-](?:e|t|take|trial|rep|clip))?[ _(-]*\d(?:\dT\d|[\d _().-])*$", re.I
)
_ADDED_BY_TOOLS = re.compile(r"DLC_.*| (- )?[Cc]opy(?=[ (\d)]*$)")
_ANY_NUMBER = re.compile(r"[ _-]*\d+[ _-]*")
_TWO_NUMBERS = re.compile(r"([^\W\d_]+\d+)[ _-]+\d{1,3}")
_SESSION = r"(?:session|ses|day|cam|camera|view|setup|batch|take|trial)[ _-]?\d+"
_ROLES = ("label", "subject", "split", "*")


def describe_by_paths(
    root: Path, sources: list[Source], recordings: list[Recording], reading: Reading
) -> None:
    """Fill in what the files do not say. `folders`, like `subject/label`, overrules a label."""
    folders = reading.folders
    takes = [take for recording in recordings for take in recording.takes]
    has_labels = all(take.label is not None or take.spans is not None for take in takes)
    if folders is None and any(recording.has_weak_labels for recording in recordings):
        has_labels = False
    paths = [source.name.split("/") for source in sources]
    if len({len(path) for path in paths}) > 1:
        if has_labels and folders is None:
            return
        shallow, *_, deep = sorted((source.name for source in sources), key=lambda n: n.count("/"))
        raise ValueError(
            f"{root}: {shallow} and {deep} lie at different depths, so folders cannot be their "
            "labels; put every recording in its class's folder, or list them in manifest.csv"
        )
    *levels, stems = (list(level) for level in zip(*paths, strict=True))
    roles = _infer_roles(root, levels, has_labels) if folders is None else _given(folders, levels)
    found = dict(zip(roles, [*levels, stems], strict=False))
    if "split" not in found and (splits := _splits_in(stems)):
        found["split"], stems = splits, [""] * len(stems)
    if not has_labels:
        found = _from_file_names(stems, "label" not in found, reading) | found
        if folders is None and "label" in roles and _could_be_labels(stems):
            reading.notes.append(
                f"folders such as {found['label'][0]} were taken as labels; if the label is the "
                f"file's name ({stems[0]}), give the option folders, such as subject/label"
            )
    for index, recording in enumerate(recordings):
        yields = recording.has_weak_labels if folders is None else "label" in roles
        for take in recording.takes:
            if "label" in found and (yields or (take.label is None and take.spans is None)):
                label = typed_text(found["label"][index])
                if folders is None and yields and take.label != label:
                    reading.notes.append(
                        "labels within JSON frames yielded to the names of folders or files; "
                        "to keep them, give the option folders, such as * or subject"
                    )
                take.label, take.spans = label, None
            if "subject" in found and take.subject is None:
                take.subject = _subject(found["subject"][index])
            if "split" in found and take.is_test is None:
                take.is_test = [bool(is_test_split(found["split"][index]))]


def _given(folders: str, levels: list[list[str]]) -> list[str]:
    """One more role than there are levels of folders goes to the files' names."""
    roles = str(folders).lower().replace("class", "label").strip("/").split("/")
    if not set(roles) <= set(_ROLES) or len(roles) > len(levels) + 1:
        raise ValueError(
            f"folders must name up to {len(levels) + 1} levels, each one of {', '.join(_ROLES)}, "
            f"like subject/label; not {folders!r}"
        )
    return roles


def _infer_roles(root: Path, levels: list[list[str]], has_labels: bool) -> list[str]:
    roles = [_evident_role(set(level)) for level in levels]
    unknown = [depth for depth, role in enumerate(roles) if role == "unknown"]
    varied = [depth for depth in unknown if len(set(levels[depth])) > 1]
    if len(varied) > 1 and varied[-1] == len(levels) - 1 and _is_a_folder_a_clip(levels):
        varied.pop()
    if len(varied) > 1 and not has_labels:
        example = "/".join(level[0] for level in levels)
        raise ValueError(
            f"{root}: in {example}, which folder is the label? "
            "Give the option folders, such as label/subject, subject/label or label/*"
        )
    if unknown and not has_labels:
        roles[(varied or unknown)[-1]] = "label"
    return roles


def _evident_role(names: set[str]) -> str:
    if all(is_test_split(name) is not None for name in names):
        return "split"
    for role, pattern in (("subject", _SUBJECT), ("session", _SESSION)):
        if all(re.fullmatch(pattern, name, re.IGNORECASE) for name in names):
            return role
    return "unknown"


def _could_be_labels(stems: list[str]) -> bool:
    """Whether the same few words name the files of every folder."""
    return 1 < len(set(stems)) <= len(stems) / 2 and not any(map(_TAKE_NUMBER.search, stems))


def _is_a_folder_a_clip(levels: list[list[str]]) -> bool:
    last = levels[-1]
    is_alone = len(set(zip(*levels, strict=True))) == len(last)
    return is_alone and (len(set(last)) == len(last) or all(map(_TAKE_NUMBER.search, last)))


def _splits_in(stems: list[str]) -> list[str] | None:
    """For files such as `train.csv` and `test.csv`, or `X_train.npy` and `X_test.npy`."""
    words = [re.sub(r"^(x|data)[ _-]|[ _-](data|set)$", "", stem.lower()) for stem in stems]
    return words if set(map(is_test_split, words)) == {False, True} else None


def _from_file_names(stems: list[str], with_labels: bool, reading: Reading) -> dict[str, list[str]]:
    """`wave.csv`, `wave_2.csv` and `s01_wave_2.csv` are all waves, if there is another class."""
    found = {}
    subjects = [match[1] for match in map(_SUBJECT_IN_NAME.search, stems) if match]
    if len(subjects) == len(stems):
        found["subject"], stems = subjects, [_SUBJECT_IN_NAME.sub("", stem) for stem in stems]
    if with_labels and len(stems) > 1:
        labels = _labels_in([_ADDED_BY_TOOLS.sub("", stem) for stem in stems], reading)
        found |= {"label": labels} if all(labels) and len(set(labels)) > 1 else {}
    return found


def _labels_in(stems: list[str], reading: Reading) -> list[str]:
    labels = [_TAKE_NUMBER.sub("", stem).strip(" _-") for stem in stems]
    if len(set(labels)) == len(labels):  # the take's number may be elsewhere: `007_wave`
        shorter = [_ANY_NUMBER.sub("_", label).strip("_") for label in labels]
        counts = Counter(shorter).values()
        labels = shorter if len(counts) > 1 and min(counts) > 1 else labels
    # In `swipe1_01` and `swipe2_01`, the first number may be part of the label.
    matches = list(map(_TWO_NUMBERS.fullmatch, stems))
    numbered = [match[1] if match else label for match, label in zip(matches, labels, strict=True)]
    if 1 < len(set(labels)) < len(set(numbered)):
        example = next(name for name in numbered if name not in labels)
        outcome = "it was read as a take" if all(matches) else "file names gave no labels"
        reading.notes.append(
            f"{example} may be a class or a take, and {outcome}; to be sure, "
            "put each class in a folder"
        )
        if not all(matches):
            return []
    typed = typed_labels(Counter(labels), reading)
    return [typed[label] for label in labels]


def _subject(name: str) -> str:
    """`s03` is subject 3, so that protocols can tell odd subjects from even."""
    if re.fullmatch(_SUBJECT, name, re.IGNORECASE):
        return re.sub(r"^\D+0*(?=\d)", "", name)
    return typed_text(name)
