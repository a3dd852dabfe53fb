"""Which format a report is written in, and where to."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from foldwise.cli.flags import UsageError
from foldwise.cli.terminal import show_document
from foldwise.wording import quote, suggest

if TYPE_CHECKING:
    from foldwise.schemas.runs import ReportFormat

FORMATS = ("html", "markdown", "text")
_BY_ENDING = {".md": "markdown", ".markdown": "markdown", ".txt": "text"}


@dataclass(frozen=True)
class Destination:
    format: "ReportFormat"
    # None is standard output.
    path: Path | None

    @classmethod
    def of(cls, format_: str | None, path: Path | None) -> "Destination":
        """The path is checked now, so that a long run does not end with nowhere to put its report."""
        format_ = format_ or _BY_ENDING.get(path.suffix.lower() if path else "", "html")
        if format_ not in FORMATS:
            raise UsageError(f"--format: {quote(format_)} is no format of a report. {suggest(format_, FORMATS)}")
        if path and path.is_dir():
            raise UsageError(f"--output: {str(path)!r} is a folder. Name a file in it.")
        if path and not path.parent.is_dir():
            raise UsageError(f"--output: there is no folder {str(path.parent)!r}. Check the path, or make the folder.")
        return cls(cast("ReportFormat", format_), None if str(path) == "-" else path)

    def write(self, report: str) -> None:
        if self.path:
            self.path.write_text(report, encoding="utf-8")
        else:
            show_document(report)
