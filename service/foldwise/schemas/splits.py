"""The `split` of a request."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from foldwise.schemas.base import WHOLE, Count, Request

Stratify = Annotated[bool | None, Field(description="By default, classes are stratified.")]


class KFoldSplit(Request):
    kind: Literal["kfold"]
    folds: Annotated[int, Field(ge=2, le=2**31 - 1), WHOLE] = 10
    repeats: Count = 1
    shuffle: bool = True
    stratify: Stratify = None


class HoldoutSplit(Request):
    kind: Literal["holdout"]
    test_fraction: float = Field(default=0.33, gt=0, lt=1)
    repeats: Count = 1
    stratify: Stratify = None


Split = TypeAliasType("Split", Annotated[KFoldSplit | HoldoutSplit, Field(discriminator="kind")])
