"""Parses a JSON file value by value, and refuses what a table could not keep."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from foldwise.errors import InvalidInputError
from foldwise.tables.limits import Limits
from foldwise.wording import quote

_SPACE = re.compile(r"\s*")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(made := dict(pairs)) < len(pairs):
        raise ValueError(f"an object has the key {quote(Counter(key for key, _ in pairs).most_common(1)[0][0])} twice")
    return made


# Python writes a missing number as NaN, though JSON has none.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_constant=lambda word: None if word == "NaN" else float(word)
)


class JsonValues:
    """The items of a top-level array, or else the top-level values, as JSON Lines has them."""

    def __init__(self, text: str, limits: Limits) -> None:
        self._text, self._limits = text, limits
        self._position = 0
        self.is_array = self._take("[")

    @property
    def position(self) -> int:
        return self._position

    @property
    def is_done(self) -> bool:
        self._take("")
        return self._position == len(self._text)

    def __iter__(self) -> Iterator[Any]:
        if not self.is_array:
            while not self.is_done:
                yield self._value()
            return
        if not self._take("]"):
            yield self._value()
            while self._take(","):
                yield self._value()
            if not self._take("]"):
                raise self._invalid("a comma or the end of the array must come here", self._position)
        if not self.is_done:
            raise self._invalid("more follows the array", self._position)

    def _take(self, token: str) -> bool:
        self._position = _SPACE.match(self._text, self._position).end()  # type: ignore[union-attr]
        found = self._text.startswith(token, self._position)
        self._position += found * len(token)
        return found

    def _value(self) -> Any:
        self._take("")
        try:
            value, self._position = _DECODER.raw_decode(self._text, self._position)
        except RecursionError:
            raise self._limits.too_deep() from None
        except json.JSONDecodeError as error:
            raise self._invalid(self._name_fault(error), error.pos) from None
        except ValueError as error:
            raise self._invalid(str(error).partition(":")[0], self._position) from None
        return value

    def _name_fault(self, error: json.JSONDecodeError) -> str:
        if self._text.startswith(("//", "/*", "#", "```"), error.pos):
            return "JSON has no comments or code fences"
        if self._text.startswith(("}", "]"), error.pos) and self._text[: error.pos].rstrip().endswith(","):
            return "no comma may follow the last item"
        return error.msg.lower().removesuffix(" at")

    def _invalid(self, fault: str, position: int) -> InvalidInputError:
        line = self._text.count("\n", 0, position) + 1
        column = position - self._text.rfind("\n", 0, position)
        message = (
            f"The JSON cannot be read in line {line}, at character {column}: {fault}. Correct it or, if the file is "
            "CSV, set `format`."
        )
        return InvalidInputError("unreadable_file", message, "file")


def check_depth(value: Any, depth: int, limits: Limits) -> None:
    """`depth` is that of what holds the value."""
    level = [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        if (depth := depth + 1) > limits.json_depth:
            raise limits.too_deep()
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
