"""What a report says, before it is HTML, Markdown or text. All its text is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from foldwise.reports.plots.chart import Drawing
from foldwise.schemas.base import Warning

Tone = Literal["good", "bad", "unsure", "plain"]

MOST_ROWS = 200


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Tone


@dataclass(frozen=True)
class Noted:
    """A cell with small print under it."""

    text: str
    note: str


Cell = str | Badge | Noted


def cell_text(cell: Cell) -> str:
    """On one line."""
    if isinstance(cell, Noted):
        return f"{cell.text} ({cell.note})" if cell.note else cell.text
    return cell if isinstance(cell, str) else cell.text


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns hold text, and the rest numbers. A folded table opens on a click."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    n_names: int = 1
    is_folded: bool = False

    @property
    def shown_rows(self) -> Sequence[Sequence[Cell]]:
        return self.rows[:MOST_ROWS]

    def cut_note(self, n_shown: int) -> str:
        is_cut = n_shown < len(self.rows)
        return f"Only the first {n_shown:,} of {len(self.rows):,} rows are shown. The API's reply has more." * is_cut


@dataclass(frozen=True)
class Plot:
    """Nothing is drawn until `draw` is called."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Drawing]


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()


@dataclass(frozen=True)
class Tile:
    """One of the few figures under the answer."""

    title: str
    value: str
    notes: Sequence[str] = ()
    verdict: Badge | None = None


def tiles_table(tiles: Sequence[Tile]) -> Table:
    """For the formats that have no tiles."""
    rows = [[tile.title, tile.value, "; ".join(tile.notes)] for tile in tiles]
    return Table("", ["Figure", "Value", "Notes"], rows, n_names=3)


@dataclass(frozen=True)
class Findings:
    """`answer` is one sentence, which is the run's headline too. `checks` are a gate's."""

    answer: str
    remarks: Sequence[str] = ()
    verdict: Badge | None = None
    checks: Table | None = None
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Document:
    id: str
    kind: str
    title: str
    findings: Findings
    warnings: Sequence[Warning]
    facts: dict[str, str]
    request: str

    @property
    def plots(self) -> dict[str, Plot]:
        return {plot.name: plot for section in self.findings.sections for plot in section.plots}
