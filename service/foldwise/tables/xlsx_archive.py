"""What fastexcel does not say of a workbook: its unpacked size, and the cells that it wrongly reads as empty."""

import re
import zipfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from foldwise.errors import Notice
from foldwise.tables.formats import unsupported
from foldwise.tables.limits import MB, Limits
from foldwise.wording import count

_WORKBOOK = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"
_LONGEST_ELEMENT = 2**16
# Each pattern starts with a literal, which keeps the search quick.
_LOSSES = {
    ("an error such as #DIV/0!", "Correct the formulas"): rb't="e"',
    ("a formula whose result was never saved", "Open the file in a spreadsheet and save it"): (
        rb"</f>(?:<v ?/>|<v></v>)?</c>"
    ),
}
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+([0-9]+))"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+([0-9]+):[A-Z]+[0-9]+)"')


def check_archive(path: Path, limits: Limits) -> None:
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK not in archive.namelist():
            raise unsupported("a zip archive, and no xlsx workbook")
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()))


def warn_of_lost_cells(path: Path, sheet: str, first_row: int) -> list[Notice]:
    """`first_row` is the first of data, counted from 1."""
    merged = ("a merged range, whose value only the first cell keeps", "Unmerge it, and fill each cell")
    found: dict[tuple[str, str], dict[bytes, None]] = {loss: {} for loss in [*_LOSSES, merged]}
    with zipfile.ZipFile(path) as archive, archive.open(_sheet_member(archive, sheet)) as file:
        text = b""
        while chunk := file.read(MB):
            text = text[-_LONGEST_ELEMENT:] + chunk
            for loss, pattern in _LOSSES.items():
                cells = (_enclosing_cell(text, mark.start()) for mark in re.finditer(pattern, text))
                found[loss] |= {cell[1]: None for cell in cells if cell and int(cell[2]) >= first_row}
            found[merged] |= {each[1]: None for each in _MERGED.finditer(text) if int(each[2]) >= first_row}
    return [
        Notice(
            "read_as_missing",
            f"Some cells were read as missing: {next(iter(cells)).decode()} is {what} ({count(len(cells), 'case')} "
            f"in all). {advice}.",
        )
        for (what, advice), cells in found.items()
        if cells
    ]


def _enclosing_cell(text: bytes, position: int) -> re.Match[bytes] | None:
    return _CELL.match(text, text.rfind(b"<", 0, max(text.rfind(b"c ", 0, position), 0)))


def _sheet_member(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind(".//{*}sheet")
    attributes = next((sheet.attrib for sheet in sheets if sheet.get("name") == name), {})
    relation = next((value for key, value in attributes.items() if key.endswith("}id")), "")
    targets = {each.get("Id"): each.get("Target", "") for each in ElementTree.fromstring(archive.read(_RELATIONS))}
    return str(PurePosixPath("/xl") / targets[relation]).removeprefix("/")
