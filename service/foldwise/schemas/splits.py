"""The `split` of a request."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from foldwise.schemas.base import WHOLE, Count, Request

Stratify = Annotated[bool | None, Field(description="By default, classes are stratified.")]
GroupBy = Annotated[str | None, Field(description="A column. Rows with the same value in it stay together.")]
GroupDuplicates = Annotated[bool, Field(description="Whether rows with the same features stay together.")]
TestFraction = Annotated[float, Field(gt=0, lt=1)]


class KFoldSplit(Request):
    kind: Literal["kfold"]
    folds: Annotated[int, Field(ge=2, le=2**31 - 1), WHOLE] = 10
    repeats: Count = 1
    shuffle: bool = True
    stratify: Stratify = None
    group_by: GroupBy = None
    group_duplicates: GroupDuplicates = False


class HoldoutSplit(Request):
    kind: Literal["holdout"]
    test_fraction: TestFraction = 0.33
    repeats: Count = 1
    stratify: Stratify = None
    group_by: GroupBy = None
    group_duplicates: GroupDuplicates = False


class LeaveOneOutSplit(Request):
    kind: Literal["leave_one_out"]


class TimeSeriesSplit(Request):
    """Each fold tests a stretch of time, and trains on all before it."""

    kind: Literal["time_series"]
    order_by: str = Field(description="A column of times or numbers.")
    folds: Count = 5
    gap: Annotated[int, Field(ge=0, le=2**31 - 1), WHOLE] = Field(
        default=0, description="How many distinct times are left out before each test stretch."
    )


class PredefinedSplit(Request):
    kind: Literal["predefined"]
    column: str = Field(description="Each of its values, in sorted order, is a fold.")


Split = TypeAliasType(
    "Split",
    Annotated[
        KFoldSplit | HoldoutSplit | LeaveOneOutSplit | TimeSeriesSplit | PredefinedSplit, Field(discriminator="kind")
    ],
)
