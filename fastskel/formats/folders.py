"""Labels, subjects and splits from the names of folders and files."""

import re
from pathlib import Path

from .labels import is_test_split, typed_text
from .recording import Reading, Recording, Source

_SUBJECT = r"(?:s|p|sub|subj|subject|person|participant|user|actor|signer)[ _-]?\d+"
_SUBJECT_IN_NAME = re.compile(rf"(?:^|[ _-])({_SUBJECT})(?=$|[ _-])", re.IGNORECASE)
_TAKE_NUMBER = re.compile(r"(?:[ _-](?:e|t|take|trial|rep|clip))?[ _(-]*\d[\d _().-]*$", re.I)
_SESSION = r"(?:session|ses|day|cam|camera|view|setup|batch|take|trial)[ _-]?\d+"
_ROLES = ("label", "subject", "split", "*")


def describe_by_paths(
    root: Path, sources: list[Source], recordings: list[Recording], reading: Reading
) -> None:
    """Fill in what the files do not say. `folders`, like `subject/label`, overrules a label."""
    folders = reading.folders
    takes = [take for recording in recordings for take in recording.takes]
    has_labels = all(take.label is not None or take.spans is not None for take in takes)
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
    if not has_labels:
        found = _from_file_names(stems) | found
        if folders is None and "label" in roles and _could_be_labels(stems):
            reading.notes.append(
                f"folders such as {found['label'][0]} were taken as labels; if the label is the "
                f"file's name ({stems[0]}), give the option folders, such as subject/label"
            )
    for index, recording in enumerate(recordings):
        for take in recording.takes:
            is_open = take.label is None or (folders is not None and "label" in roles)
            if "label" in found and is_open and take.spans is None:
                take.label = typed_text(found["label"][index])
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


def _from_file_names(stems: list[str]) -> dict[str, list[str]]:
    """`wave.csv`, `wave_2.csv` and `s01_wave_2.csv` are all waves, if there is another class."""
    found = {}
    subjects = [match[1] for match in map(_SUBJECT_IN_NAME.search, stems) if match]
    if len(subjects) == len(stems):
        found["subject"], stems = subjects, [_SUBJECT_IN_NAME.sub("", stem) for stem in stems]
    labels = [_TAKE_NUMBER.sub("", stem).strip(" _-") for stem in stems]
    return found | ({"label": labels} if all(labels) and len(set(labels)) > 1 else {})


def _subject(name: str) -> str:
    """`s03` is subject 3, so that protocols can tell odd subjects from even."""
    if re.fullmatch(_SUBJECT, name, re.IGNORECASE):
        return re.sub(r"^\D+0*(?=\d)", "", name)
    return typed_text(name)
