"""What fastexcel does not say of a workbook: its unpacked size, its durations, and the cells that it reads as empty."""

import posixpath
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from foldwise.errors import Notice
from foldwise.tables.formats import unsupported
from foldwise.tables.limits import MB, Limits
from foldwise.wording import count

_PACKAGE_RELATIONS = "_rels/.rels"
_OTHER_ARCHIVES = {
    r"xl/workbook\.bin": "a binary workbook (xlsb)",
    r"content\.xml": "an OpenDocument file, such as ods",
    r".*\.npy": "numpy arrays, as `numpy.savez` writes them",
    r"spec\.xml": "a KNIME table",
}
# Excel's own format 46 is [h]:mm:ss. A unit in brackets counts on beyond a day.
_ELAPSED_ID, _ELAPSED = "46", re.compile(r"(?i)\[(h+|m+|s+)\]")
_DAY_MS = 86_400_000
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
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
        names, main = archive.namelist(), _workbook_member(archive)
        if (
            main in names
            and main.endswith(".xml")
            and ElementTree.fromstring(archive.read(main)).tag.endswith("workbook")
        ):
            return
    known = (what for pattern, what in _OTHER_ARCHIVES.items() if any(re.fullmatch(pattern, name) for name in names))
    raise unsupported(next(known, "a zip archive, and no xlsx workbook"))


def _workbook_member(archive: zipfile.ZipFile) -> str:
    """The format lets it lie anywhere."""
    has_relations = _PACKAGE_RELATIONS in archive.namelist()
    targets = _targets(archive, _PACKAGE_RELATIONS, "", "Type") if has_relations else {}
    return targets.get("officeDocument", "xl/workbook.xml")


def _workbook_targets(archive: zipfile.ZipFile, by: str) -> dict[str, str]:
    folder, name = posixpath.split(_workbook_member(archive))
    return _targets(archive, posixpath.join(folder, "_rels", f"{name}.rels"), folder, by)


def _targets(archive: zipfile.ZipFile, relations: str, folder: str, by: str) -> dict[str, str]:
    """The members that a part refers to, by each relation's `Id`, or by the last word of its `Type`."""
    return {
        each.get(by, "").rpartition("/")[2]: posixpath.normpath(posixpath.join("/", folder, each.get("Target", "")))[1:]
        for each in ElementTree.fromstring(archive.read(relations))
    }


def find_durations(path: Path, sheet: str) -> dict[int, set[int]]:
    """For each row, counted from 0, the milliseconds of those cells that are shown as elapsed time."""
    found: dict[int, set[int]] = {}
    with zipfile.ZipFile(path) as archive:
        if not (styles := _elapsed_styles(archive)):
            return found
        row = 0
        with archive.open(_sheet_member(archive, sheet)) as file:
            for _, element in ElementTree.iterparse(file):
                if element.tag.rpartition("}")[2] == "row":
                    row = int(element.get("r", row + 1))
                    cells = (cell for cell in element if cell.get("s", "0") in styles and cell.get("t", "n") == "n")
                    if days := [float(text) for cell in cells if (text := cell.findtext("{*}v"))]:
                        found[row - 1] = {round(each * _DAY_MS) for each in days}
                    element.clear()
    return found


def _elapsed_styles(archive: zipfile.ZipFile) -> set[str]:
    if (member := _workbook_targets(archive, "Type").get("styles", "")) not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read(member))
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    formats = {_ELAPSED_ID, *(each.get("numFmtId") for each in custom if _ELAPSED.search(each.get("formatCode", "")))}
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(place) for place, style in cell_styles if style.get("numFmtId") in formats}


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
    sheets = ElementTree.fromstring(archive.read(_workbook_member(archive))).iterfind(".//{*}sheet")
    attributes = next((sheet.attrib for sheet in sheets if sheet.get("name") == name), {})
    relation = next((value for key, value in attributes.items() if key.endswith("}id")), "")
    return _workbook_targets(archive, "Id")[relation]
