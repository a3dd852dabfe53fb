"""Users' text, made fit to show. Escaping it as markup is left to each format's writer."""

import re
import unicodedata
from collections.abc import Sequence

# Control characters, what XML forbids, and marks that would turn the text after them around.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RTL_RUN = re.compile(f"[{_RTL}](?:[{_RTL}\u200c\u200d\\d _…-]*[{_RTL}\\d])?")

# The first branch passes over quoted values, which are the user's own text.
_CODE = re.compile(r"""“[^”]{0,400}”|(?<!\w)(?:'(?:[^'\\]|\\.){0,400}'|"(?:[^"\\]|\\.){0,400}")|`([^`|]+)`""")


def legible(text: str) -> str:
    """Right-to-left words are fenced in, or they would change places with the numbers and signs around them."""
    return _RTL_RUN.sub("\u2067\\g<0>\u2069", spelt_out(text))


def width(text: str) -> float:
    """In ems, and generous, since the reader's own fonts will set it."""
    return sum(map(_width_of, text))


def shorten(text: str, ems: float) -> str:
    """Cut in the middle, since names that begin alike mostly differ at the end."""
    text = spelt_out(text)
    if len(text) <= 1000 and width(text) <= ems:
        return text
    return f"{_start_of(text, (ems - 1) * 0.6)}…{_start_of(text[::-1], (ems - 1) * 0.4)[::-1]}"


def shorten_all(texts: Sequence[str], ems: float) -> list[str]:
    """Those that come out alike get their place in the list."""
    short = [shorten(text, ems) for text in texts]
    return [
        f"{shorten(text, ems - 2.5)} #{place}" if short.count(cut) > 1 else cut
        for place, (text, cut) in enumerate(zip(texts, short, strict=True), start=1)
    ]


def quoted(text: str) -> str:
    return f"“{shorten(text, 36)}”"


def split_code(message: str) -> list[str]:
    """Text and code by turns. Messages put the names of fields and commands in backticks."""
    pieces, start = [], 0
    for found in _CODE.finditer(message):
        if found[1]:
            pieces += [message[start : found.start()], found[1]]
            start = found.end()
    return [*pieces, message[start:]]


def spelt_out(text: str) -> str:
    """With escapes in place of the characters that cannot be shown."""
    return _UNSHOWABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _width_of(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if character in "mwMW@%…—" or unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.36 if character in " .,:;'|!()-fijlrt" else 0.72 if character.isupper() else 0.64


def _start_of(text: str, ems: float) -> str:
    for place, character in enumerate(text[:400]):
        if (ems := ems - _width_of(character)) < 0:
            return text[:place]
    return text[:400]
