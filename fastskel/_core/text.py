"""Plain-text tables."""

from collections.abc import Sequence
from typing import Any


def table(rows: Sequence[Sequence[Any]], align: str = "") -> str:
    """Columns two spaces apart. `align` has `<` or `>` for each, and is `<` where it ends."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    specs = [f"{align[i : i + 1] or '<'}{width}" for i, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, specs)).rstrip() for row in cells)
