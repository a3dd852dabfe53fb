"""A report as plain text, for a terminal or a log. It has no plots, and no character that steers a terminal."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from foldwise.reports.document import Document, Table, cell_text, tiles_table
from foldwise.reports.text import shorten, spelt_out

# One long name must not push every other row's numbers off the screen.
_WIDEST_COLUMN = 60


def render_text(document: Document) -> str:
    return "\n\n".join("\n".join(spelt_out(line).rstrip() for line in block) for block in _blocks(document)) + "\n"


def _blocks(document: Document) -> Iterator[Sequence[str]]:
    findings = document.findings
    yield [f"{findings.verdict.text.upper()}: {document.title}" if findings.verdict else document.title]
    yield [findings.answer]
    if findings.remarks:
        yield findings.remarks
    yield from _table(findings.checks or tiles_table(findings.tiles))
    if document.warnings:
        yield [f"Warning: {warning.message} [{warning.code}]" for warning in document.warnings]
    for section in findings.sections:
        if tables := [table for table in section.tables if table.rows]:
            yield [*_heading(section.title), *filter(None, [section.note])]
            for table in tables:
                yield from _table(table)
    yield _heading("How this was made")
    yield [f"{title}: {fact}" for title, fact in document.facts.items()]


def _heading(title: str) -> list[str]:
    return [title, "=" * cell_len(spelt_out(title))]


def _table(table: Table) -> Iterator[Sequence[str]]:
    if not table.rows:
        return
    rows = [[shorten(cell_text(cell), 200) for cell in row] for row in (table.header, *table.shown_rows)]
    widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(
            _pad(text, width, to_right=place >= table.n_names)
            for place, (text, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    yield list(filter(None, [table.title, *lines, table.cut_note(len(table.shown_rows)), table.note]))


def _pad(text: str, width: int, to_right: bool) -> str:
    gap = " " * (width - cell_len(text))
    return gap + text if to_right else text + gap
