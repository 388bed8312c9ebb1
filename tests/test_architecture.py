import ast
import importlib.util
from pathlib import Path

import pytest

import fastskel as fs

PACKAGE = Path(fs.__file__).parent
# A package imports only from itself and from later rows.
ROWS = [
    {"__main__"},
    {"cli"},
    {"report", "native", "models"},
    {"evaluation"},
    {"detection"},
    {"recognizers"},
    {"formats", "features"},
    {"data", "learners", "transforms"},
    {"_core"},
]
MODULES = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if path != Path(fs.__file__)]


def imported_by(module):
    package = ".".join(["fastskel", *module.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def test_imports_run_downwards():
    for module in MODULES:
        own = module.parts[0].removesuffix(".py")
        row = next(number for number, names in enumerate(ROWS) if own in names)
        allowed = {own, "__version__"}.union(*ROWS[row + 1 :])
        used = {name.split(".")[1] for name in imported_by(module) if name.startswith("fastskel.")}
        assert used <= allowed, module


def test_only_the_jit_module_compiles():
    compilers = {"numba.jit", "numba.njit", "numba.prange", "numba.extending.register_jitable"}
    users = [
        str(module.as_posix())
        for module in MODULES
        if compilers & set(imported_by(module)) or "jit(" in (PACKAGE / module).read_text("utf-8")
    ]
    assert users == ["_core/jit.py"]


@pytest.mark.parametrize("name", fs.__all__)
def test_public_names_load_and_are_documented(name):
    assert getattr(fs, name).__doc__
    assert not (PACKAGE / name).with_suffix(".py").exists()
    assert not (PACKAGE / name).is_dir()
    assert f"`{name}" in (PACKAGE.parent / "docs" / "api.md").read_text(encoding="utf-8")
