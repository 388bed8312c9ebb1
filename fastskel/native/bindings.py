"""The C header and the Python module that go with an exported model."""

import textwrap
from pathlib import Path

from .entries import ERRORS
from .interface import FUNCTIONS, Interface

MARK = "Exported by fastskel"

_EVENT = """/* An action: its class, its frames (counted from 0, without stop) and its score. */
typedef struct {
    int64_t label, start, stop;
    double score;
} @_event;"""
_MACRO_COMMENTS = {
    "N_FEATURES": "a forest takes one row of these, with n_frames = 1",
    "N_DIMS": "x, y and perhaps z; NaN marks a missing joint",
    "MIN_VISIBILITY": "pass NaN for a joint that is rated lower",
    "CONFIDENCE_THRESHOLD": "below it, the action is probably not one that was taught",
}


def header(interface: Interface, name: str) -> str:
    macros = [
        f"#define $_{macro} {value!r}"
        + (f" /* {_MACRO_COMMENTS[macro]} */" if macro in _MACRO_COMMENTS else "")
        for macro, value in interface.macros.items()
    ]
    if interface.joint_names:
        names = ", \\\n    ".join(map(_c_string, interface.joint_names))
        macros.append(f"#define $_JOINT_NAMES {{ \\\n    {names} }}")
    errors = [
        f"#define $_ERROR_{error} (-{number}) /* {meaning} */"
        for number, (error, meaning) in enumerate(ERRORS.items(), 1)
    ]
    sections = [
        f"/* {MARK}: {interface.kind}. Link with @.o and -lm.\n"
        "   Nothing here allocates memory or keeps global state. */\n"
        "#ifndef $_H\n#define $_H",
        "#include <stddef.h>\n#include <stdint.h>",
        "\n".join(macros),
        "\n".join(errors),
        *([_EVENT] if "push" in interface.entries else []),
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        *(_declaration(entry) for entry in interface.entries),
        "#ifdef __cplusplus\n}\n#endif",
        "#endif\n",
    ]
    return "\n\n".join(sections).replace("@", name).replace("$", name.upper())


def _declaration(entry: str) -> str:
    returns, parameters, comment = FUNCTIONS[entry]
    comment = textwrap.fill(f"/* {comment} */", 80, subsequent_indent="   ")
    space = "" if returns.endswith("*") else " "
    return f"{comment}\n{returns}{space}@_{entry}({', '.join(parameters) or 'void'});"


def _c_string(text: str) -> str:
    """Anything but letters and digits is escaped, so no text can end the string or its line."""
    characters = (
        chr(byte) if bytes([byte]).isalnum() or byte in b"_ " else f"\\{byte:03o}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(characters)}"'


def python_module(interface: Interface, name: str, library: str) -> str:
    facts = {"name": name, "library": library, "labels": interface.labels}
    facts |= {"joints": list(interface.joint_names), "errors": list(ERRORS.values())}
    template = Path(__file__).with_name("loader.py.in").read_text()
    return template.replace("{MARK}", MARK).replace("{FACTS}", ascii(facts | interface.macros))
