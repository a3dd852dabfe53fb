"""Spreads a file's nested columns into flat ones, and keeps those that `columns` and `exclude_columns` ask for."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables import column_options
from foldwise.tables.frame import require_column
from foldwise.tables.limits import Limits
from foldwise.tables.lists import parse_vectors
from foldwise.tables.raw_table import Fields, LazyPart, Part, RawColumn, RawTable, Unfit, Vectors
from foldwise.wording import join_some, quote, quote_all

_MOST_UNFIT = 30
_MOST_STEMS = 200
_INDEXED = re.compile(r"(?s)(.*)\[(0|[1-9][0-9]{0,17})\](?:_[0-9]+)?")


class Choice:
    """Tells a reader which columns it need not read. The name of a nested column stands for all that it holds."""

    def __init__(self, options: ReadOptions) -> None:
        self.kept, self.excluded = set(options.columns), set(options.exclude_columns)
        self._leading = _stems(options.columns)

    def may_keep(self, name: str, is_within_kept: bool = False) -> bool:
        return name not in self.excluded and (is_within_kept or not self.kept or name in self._leading)


def _stems(names: Sequence[str]) -> set[str]:
    """`a.b[0]` has the stems `a`, `a.b` and itself. An underscore may start the number of a renamed column."""
    ends = ((name, end) for name in names for end in islice(re.finditer(r"[.\[_]", name), _MOST_STEMS))
    return {*names, *(name[: end.start()] for name, end in ends)}


class FlatColumns:
    """`columns` is what the table will have. `known` has the names of those left out and of nested ones too."""

    def __init__(self, raw: RawTable, names: Sequence[str], options: ReadOptions, limits: Limits) -> None:
        self._raw, self._limits, self._choice = raw, limits, Choice(options)
        self._missing, self._vectors = options.missing, column_options.declared_vectors(options.column_types)
        self._taken = dict.fromkeys(names, 1)
        self._indices: dict[str, set[int]] = {}
        for found in filter(None, map(_INDEXED.fullmatch, [*options.columns, *options.exclude_columns])):
            self._indices.setdefault(found[1], set()).add(int(found[2]))
        self._unread: list[str] = []
        self._nested: set[str] = set()
        self._unfit: dict[str, str] = {}
        self._renamed: list[str] = []
        self.columns: dict[str, RawColumn] = {}
        self.known: dict[str, None] = {}
        for name, (_, part) in zip(names, raw.columns, strict=True):
            self._add(name, part, not options.columns)
        self._check(options)

    @property
    def notices(self) -> list[Notice]:
        message = f"Parts of nested columns share a name with other columns: {join_some(self._renamed)}."
        return [Notice("columns_renamed", message)] if self._renamed else []

    def refuse_nested(self, names: Iterable[str], option: str) -> None:
        """For an option that applies to flat columns."""
        for name in sorted(self._nested.intersection(names) - self.columns.keys()):
            parts = quote_all((each for each in self.columns if _is_within(each, name)), 3)
            message = f"Column {quote(name)} is nested, and becomes several. In `{option}`, name its parts: {parts}."
            raise InvalidInputError("invalid_option", message, option)

    def _add(self, name: str, part: LazyPart, is_kept: bool) -> None:
        self.known[name] = None
        if part is None or not self._choice.may_keep(name, is_kept):
            self._unread += [] if isinstance(part, RawColumn) else [name]
            return
        is_kept |= name in self._choice.kept
        part = part() if callable(part) else part
        if name in self._vectors and isinstance(part, RawColumn):
            part = self._parse_vectors(name, part)
        if isinstance(part, Fields | Vectors):
            self._nested.add(name)
        match part:
            case Fields(parts):
                if is_kept:
                    self._check_room(name, sum(self._choice.may_keep(f"{name}.{key}", True) for key in parts))
                for key, inner in parts.items():
                    self._add_inner(f"{name}.{key}", inner, is_kept)
            case Vectors(width, at):
                if is_kept:
                    self._check_room(name, width - len(self._indices.get(name, ())))
                for index in range(width) if is_kept else sorted(self._indices.get(name, ())):
                    if index < width:
                        self._add_inner(f"{name}[{index}]", at(index), is_kept)
            case Unfit(fault) if is_kept or any(_is_within(kept, name) for kept in self._choice.kept):
                self._unfit[name] = fault
            case RawColumn() if is_kept:
                self.columns[name] = part

    def _add_inner(self, name: str, part: LazyPart, is_kept: bool) -> None:
        """A name that the file gives to a column of its own never moves."""
        free = name
        while free in self._taken:
            self._taken[name] += 1
            free = f"{name}_{self._taken[name]}"
        self._taken[free] = 1
        self._add(free, part, is_kept)
        if free != name and (free in self.columns or free in self._nested):
            self._renamed.append(f"the nested {quote(name)} is now {quote(free)}")

    def _parse_vectors(self, name: str, column: RawColumn) -> Part:
        cells = column.load()
        assert isinstance(cells, pl.Series)
        return parse_vectors(name, column_options.without_listed(cells.cast(pl.String), self._missing), self._raw.place)

    def _check_room(self, name: str, width: int) -> None:
        """Before any of them is made, since a sparse vector of a few bytes may have millions of places."""
        self._limits.check_spread(name, self._raw.n_rows, len(self.columns) + width)

    def _check(self, options: ReadOptions) -> None:
        unread = set(self._unread) | self._unfit.keys()
        for option in ("columns", "exclude_columns"):
            for name in getattr(options, option):
                if name in self.known:
                    continue
                if not (holders := [stem for stem in _stems([name]) & unread if _is_within(name, stem)]):
                    require_column(name, self.known, option)
                elif option == "columns" and holders[0] not in self._unfit:
                    raise _contradiction(name)
        for name in self._vectors:
            require_column(name, self.known, "column_types")
        if self._unfit:
            raise _unfit_columns(self._unfit)
        if not self.columns:
            message = "`exclude_columns` leaves no column. Take a name out of it."
            raise InvalidInputError("invalid_option", message, "exclude_columns")
        if both := self._choice.kept & self._choice.excluded:
            raise _contradiction(min(both))
        self._limits.check_shape(self._raw.n_rows, len(self.columns))


def _is_within(name: str, holder: str) -> bool:
    return name.startswith((f"{holder}.", f"{holder}["))


def _contradiction(name: str) -> InvalidInputError:
    message = f"`columns` asks for {quote(name)}, which `exclude_columns` leaves out. Take it out of one of them."
    return InvalidInputError("invalid_option", message, "columns")


def _unfit_columns(faults: dict[str, str]) -> InvalidInputError:
    """Names them all, so that one more try is enough."""
    found = join_some([f"{quote(name)} {fault}" for name, fault in faults.items()], _MOST_UNFIT)
    entries = ", ".join(f"`exclude_columns={name[:200]}`" for name in list(faults)[:_MOST_UNFIT])
    message = (
        f"Column {found}. Leave {'it' if len(faults) == 1 else 'them'} out with {entries}, or name the columns to keep "
        "in `columns`."
    )
    return InvalidInputError("unsupported_column", message, "file")
