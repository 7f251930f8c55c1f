"""Plain tables for a terminal."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells

# Users' text must not move the cursor, change colours or turn the line round.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def table_text(header: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[int] = ()) -> str:
    """The columns numbered in `right` are aligned to the right. The last is never padded."""
    cells = [[_CONTROLS.sub(" ", str(cell)) for cell in row] for row in (header, *rows)]
    columns, numeric = [], set(right)
    for number, column in enumerate(zip(*cells, strict=True)):
        lengths = list(map(cell_len, column)) if number < len(header) - 1 else [0] * len(column)
        width = max(lengths)
        gaps = (" " * (width - length) for length in lengths)
        columns.append(
            [gap + text if number in numeric else text + gap for text, gap in zip(column, gaps, strict=True)]
        )
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def shortened(text: str, width: int) -> str:
    return text if cell_len(text) <= width else chop_cells(text[: 2 * width], width - 1)[0] + "…"
