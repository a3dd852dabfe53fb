"""A problem with a way of fitting it."""

from typing import Annotated, Literal

from pydantic import Field

from foldwise.schemas.base import WHOLE, Request
from foldwise.schemas.runs import ModelProblem
from foldwise.schemas.splits import Split


class Rebalance(Request):
    """Evens out the classes of training rows. Test rows are never touched."""

    kind: Literal["undersample", "oversample", "smote", "class_weights"]
    ratio: float = Field(default=1, ge=1e-9, le=1, description="The smallest class over the largest, afterwards.")
    neighbors: Annotated[int, Field(ge=1, le=100), WHOLE] = Field(default=5, description="For `smote`.")
    correct_priors: bool = Field(default=False, description="Maps the probabilities back to the real classes' shares.")


class TrainingProblem(ModelProblem):
    rebalance: Rebalance | None = None


class ValidatedProblem(TrainingProblem):
    split: Split | None = Field(default=None, description="By default, 10 shuffled folds.")
