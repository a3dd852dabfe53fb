"""Datasets that are made from another."""

from typing import Annotated

from pydantic import Field

from foldwise.schemas.base import WHOLE, Name, Reply, Request
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.splits import GroupBy, GroupDuplicates, KFoldSplit, TestFraction
from foldwise.schemas.training import Rebalance


class Derivation(Request):
    name: Name | None = Field(default=None, description="By default, the parent's with a word added.")
    seed: Annotated[int, Field(ge=0, le=2**63 - 1), WHOLE] = 0


class PartitionRequest(Derivation):
    test_fraction: TestFraction = 0.33
    target: str | None = Field(default=None, description="The column to stratify by.")
    stratify: bool | None = Field(default=None, description="By default, where `target` holds classes.")
    group_by: GroupBy = None
    group_duplicates: GroupDuplicates = False
    order_by: str | None = Field(default=None, description="A column of times or numbers. The latest rows are tested.")


class Partition(Reply):
    train: Dataset
    test: Dataset = Field(description="Sealed: no model can be trained on it, and its evaluations are counted.")


class FoldsRequest(Derivation):
    split: KFoldSplit | None = Field(default=None, description="By default, 10 shuffled folds.")
    target: str | None = Field(default=None, description="The column to stratify by.")


class RebalancedRequest(Derivation):
    target: str
    rebalance: Rebalance
    categorical: list[str] = Field(default=[], description="Number columns whose values are only names.")
