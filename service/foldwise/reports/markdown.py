"""A report as GitHub's Markdown, short enough for a pull request: the answer and one table, with the rest folded."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from foldwise.reports.document import Badge, Cell, Document, Table, cell_text, tiles_table
from foldwise.reports.names import capital
from foldwise.reports.text import legible, shorten, split_code
from foldwise.wording import count

# In bytes. With the title and the answer, whose length is bounded too, they stay under GitHub's 65,536 characters.
_ROOM_FOR_REMARKS = 6_000
_ROOM_FOR_A_TABLE = 12_000
_ROOM_FOR_WARNINGS = 6_000
_ROOM_FOR_DETAILS = 24_000
_MOST_ROWS = 20

_SIGNS = {"good": "✅ ", "bad": "❌ ", "unsure": "⚠️ ", "plain": ""}
# GitHub makes mentions, links and emoji of these even where they are escaped. Only a code span keeps them as text.
_LIVE = re.compile(
    r"([\w.+-]{0,64}@[\w./-]+|#\d+|\bGH-\d+|(?:[a-z]{3,5}://|www\.)[\w./:?=&%#~+@-]*|(?<!\w):[\w+-]{1,64}:)",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|<(?![\d =])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"<": "&lt;", "&": "&amp;", "`": "&#96;", "|": "&#124;"}
# What would make a quotation or a list of a paragraph that began with it.
_BLOCK_MARK = re.compile(r"^(\d+(?=[.)] )|(?=[>+=-]))")


def render_markdown(document: Document) -> str:
    findings, title = document.findings, _text(shorten(document.title, 80))
    blocks = [
        f"### {_cell(findings.verdict)}: {title}" if findings.verdict else f"### {title}",
        _paragraph(_text(findings.answer)),
        _table(findings.checks or tiles_table(findings.tiles)),
        _paragraph(" ".join(_within(_ROOM_FOR_REMARKS, map(_prose, findings.remarks)))),
        _warnings(document),
        "<details><summary>Details</summary>",
        *_details(document),
        "</details>",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _warnings(document: Document) -> str:
    items = (f"- **{capital(own.code.replace('_', ' '))}.** {_prose(own.message)}" for own in document.warnings)
    shown = _within(_ROOM_FOR_WARNINGS, items)
    rest = len(document.warnings) - len(shown)
    lines = [*shown, *[f"- The HTML report has {rest:,} more."] * bool(rest)]
    return "\n".join([f"**{count(len(document.warnings), 'warning')}**", "", *lines]) if lines else ""


def _details(document: Document) -> Iterator[str]:
    sections = []
    for section in document.findings.sections:
        if tables := [_table(table) for table in section.tables if table.rows and not table.is_folded]:
            sections.append("\n\n".join(filter(None, [f"#### {_text(section.title)}", _note(section.note), *tables])))
    yield from _within(_ROOM_FOR_DETAILS, sections)
    yield "#### How this was made"
    facts = (f"- {title}: {_text(shorten(fact, 100))}" for title, fact in document.facts.items())
    yield "\n".join(_within(_ROOM_FOR_REMARKS, facts))
    yield "The HTML report has the plots and the long tables."


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    rule = "|" + "|".join("---" if place < table.n_names else "--:" for place in range(len(table.header))) + "|"
    rows = _within(_ROOM_FOR_A_TABLE, map(_row, table.rows[:_MOST_ROWS]))
    grid = "\n".join([_row(table.header), rule, *rows])
    note = _note(f"{table.cut_note(len(rows))} {table.note}")
    return "\n\n".join(filter(None, [table.title and f"**{_text(table.title)}**", grid, note]))


def _row(cells: Iterable[Cell]) -> str:
    return f"| {' | '.join(map(_cell, cells))} |"


def _cell(cell: Cell) -> str:
    return _SIGNS[cell.tone] + cell.text if isinstance(cell, Badge) else _text(shorten(cell_text(cell), 80))


def _note(note: str) -> str:
    return _paragraph(_prose(note))


def _paragraph(markdown: str) -> str:
    return _BLOCK_MARK.sub(r"\1\\", markdown.strip())


def _within(room: int, blocks: Iterable[str]) -> list[str]:
    """The first ones, as far as they fit."""
    kept = []
    for block in blocks:
        if (room := room - len(block.encode()) - 2) < 0:
            break
        kept.append(block)
    return kept


def _text(text: str) -> str:
    return _inline([legible(text)])


def _prose(text: str) -> str:
    return _inline(split_code(legible(shorten(text, 600))))


def _inline(pieces: list[str]) -> str:
    """The pieces are text and code by turns. Spans that touch are joined, since their backticks would run together."""
    spans = []
    for place, piece in enumerate(pieces):
        parts = ["", piece] if place % 2 else _LIVE.split(piece)
        spans += [(bool(number % 2), part) for number, part in enumerate(parts) if part]
    joined = ((is_code, "".join(part for _, part in run)) for is_code, run in groupby(spans, lambda span: span[0]))
    return "".join(f"`{text}`" if is_code else _MARKUP.sub(_escape, text) for is_code, text in joined)


def _escape(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0], f"\\{found[0]}")
