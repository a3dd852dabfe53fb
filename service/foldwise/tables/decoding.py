"""A text file as UTF-8: by its byte-order mark, else strictly as UTF-8, else as cp1252 with a warning."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from foldwise.errors import InvalidInputError, Notice
from foldwise.tables.formats import read_head
from foldwise.tables.limits import MB, Limits
from foldwise.wording import quote

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_FALLBACK = "cp1252"
_UNDECODED = "\udc00"
codecs.register_error("foldwise-mark", lambda error: (_UNDECODED, error.end))


@dataclass(frozen=True)
class Text:
    """`path` is valid UTF-8 without NUL, perhaps after a byte-order mark. `encoding` is what it came in."""

    path: Path
    encoding: str
    notices: list[Notice]


def decode(path: Path, asked: str | None, target: Path, limits: Limits) -> Text:
    stated = _stated_encoding(read_head(path), asked)
    encoding = stated or "utf-8"
    with suppress(UnicodeError):
        return Text(_as_utf8(path, encoding, target, limits), encoding, [])
    if not stated:
        with suppress(UnicodeError):
            return Text(_as_utf8(path, _FALLBACK, target, limits), _FALLBACK, [_warn_of_fallback(path)])
    line, _ = _find(path, encoding, "[\ud800-\udfff]")
    message = (
        f"Line {line} is not {encoding} text. Save the file as UTF-8, or set `encoding` to the one that it is in, "
        "such as `cp1251` or `shift_jis`."
    )
    raise InvalidInputError("unreadable_file", message, "encoding")


def _stated_encoding(head: bytes, asked: str | None) -> str | None:
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
    if asked is None:
        return marked
    try:
        # Only using a codec tells a text encoding from one such as `hex` or `idna`.
        "a".encode(asked).decode(asked, "foldwise-mark")
    except (LookupError, UnicodeError):
        message = f"There is no text encoding {quote(asked)}. Use a name such as `utf-8` or `cp1252`."
        raise InvalidInputError("unknown_encoding", message, "encoding") from None
    if marked and not codecs.lookup(asked).name.startswith(marked):
        message = f"The file's byte-order mark says that it is {marked}, not {quote(asked)}. Leave `encoding` out."
        raise InvalidInputError("invalid_option", message, "encoding")
    return asked


def _as_utf8(path: Path, encoding: str, target: Path, limits: Limits) -> Path:
    if codecs.lookup(encoding).name != "utf-8":
        return limits.write(target, (chunk.encode() for chunk in _chunks(path, encoding)))
    for _ in _chunks(path, encoding):
        pass
    return path


def _chunks(path: Path, encoding: str) -> Iterator[str]:
    with path.open("rb") as file:
        for chunk in codecs.iterdecode(iter(lambda: file.read(MB), b""), encoding):
            if "\0" in chunk:
                message = (
                    f"Line {_find(path, encoding, chr(0))[0]} has a NUL character, which text does not. Remove it or, "
                    "if the file is UTF-16 without a byte-order mark, set `encoding` to `utf-16-le`."
                )
                raise InvalidInputError("unreadable_file", message, "file")
            yield chunk


def _find(path: Path, encoding: str, pattern: str) -> tuple[int, str]:
    """The line of the first match, and the text around it."""
    line = 1
    with suppress(UnicodeError), path.open(encoding=encoding, errors="foldwise-mark") as file:
        while chunk := file.read(MB):
            if found := re.search(pattern, chunk):
                start = max(chunk.rfind("\n", 0, found.start()) + 1, found.start() - 20)
                return line + chunk.count("\n", 0, start), chunk[start : start + 40].partition("\n")[0]
            line += chunk.count("\n")
    return line, ""


def _warn_of_fallback(path: Path) -> Notice:
    line, text = _find(path, _FALLBACK, r"[^\x00-\x7f]")
    message = (
        f"The file is not UTF-8, and was read as {_FALLBACK}, as Windows saves it in western Europe and the Americas. "
        f"Line {line} then has {quote(text)}. If that is garbled, set `encoding`."
    )
    return Notice("encoding_guessed", message)
