"""The plots of a run or a study."""

from pydantic import Field

from foldwise.schemas.base import Reply


class PlotPage(Reply):
    items: list[str] = Field(description="Their names. Each is at `plots/{name}.svg`.")
    next_cursor: str | None = Field(description="Always null: all fit on one page.")
