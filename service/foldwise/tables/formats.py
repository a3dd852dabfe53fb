"""Tells a file's format by its content, and unpacks it."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from foldwise.errors import InvalidInputError
from foldwise.tables.limits import MB, Limits

_HEAD_BYTES = 4096
_GZIP = b"\x1f\x8b"
ARROW_STREAM = b"\xff\xff\xff\xff"
_BINARY_FORMATS = {
    # Parquet's magic is followed by binary, where a CSV header such as PAR1,PAR2 goes on as text.
    rb"(?s)PAR1.*[\x00-\x08\x0e-\x1f]": "parquet",
    rb"ARROW1\x00|" + ARROW_STREAM: "arrow",
    rb"PK\x03\x04": "xlsx",
}
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected workbook",
    _GZIP: "gzipped twice",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed otherwise than with gzip",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive",
    rb"(?s)PARE.*[\x00-\x08\x0e-\x1f]": "encrypted Parquet",
    rb"(?s)FEA1.*\x00": "Feather of version 1",
    rb"(?s)ORC.*\x00": "ORC",
    rb"Obj\x01": "Avro",
    rb"\x93NUMPY": "a numpy array, as `numpy.save` writes it",
    rb"\x89HDF\r\n": "HDF5",
    rb"(?s)\x80[\x02-\x05]": "a Python pickle",
    rb"(RD[AX][23]\n)?X\n\x00\x00": "an R object, as `saveRDS` or `save` writes it",
    rb"%PDF-": "a PDF document",
    rb"SQLite format 3\x00": "a SQLite database",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)": "HTML or XML",
}
# A CSV header may start with a bracket too: [id],[name] or [1],[2]. JSON under a comment or a code fence is no CSV.
_JSON = r'(\s*(//|#|```).*\n)*+\s*(\{\s*("|\}|$)|\[\s*([\[{]|$|\]\s*$|"[^"]*"\s*,|-?[0-9.]+\s*,))'


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def is_gzipped(path: Path) -> bool:
    return read_head(path).startswith(_GZIP)


def unpack(path: Path, target: Path, limits: Limits) -> Path:
    def chunks() -> Iterator[bytes]:
        with gzip.open(path) as file:
            while chunk := file.read(MB):
                limits.check_unpacked(file.tell())
                yield chunk

    try:
        return limits.write(target, chunks())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged("gzip", error) from None


def binary_format(path: Path) -> str | None:
    """None for what may be text."""
    head = read_head(path)
    for pattern, what in _UNSUPPORTED.items():
        if re.match(pattern, head):
            raise unsupported(what)
    return next((name for pattern, name in _BINARY_FORMATS.items() if re.match(pattern, head)), None)


def text_format(utf8_path: Path) -> str:
    return "json" if re.match(_JSON, read_head(utf8_path).decode("utf-8-sig", "ignore")) else "csv"


def unsupported(what: str) -> InvalidInputError:
    message = f"The file is {what}. Upload the table as CSV, JSON, JSON Lines, Parquet, Arrow or xlsx, or gzip one."
    return InvalidInputError("unsupported_format", message, "file")


def first_line_of(error: object) -> str:
    return str(error).strip().partition("\n")[0][:200]


def damaged(format_name: str, error: BaseException) -> InvalidInputError:
    message = f"The file cannot be read as whole, valid {format_name} ({first_line_of(error)}). Write or send it again."
    return InvalidInputError("unreadable_file", message, "file")
