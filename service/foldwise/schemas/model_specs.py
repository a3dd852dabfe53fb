"""The `model` of a request."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from foldwise.schemas.base import WHOLE, Count, Request

Penalty = Annotated[
    float, Field(ge=0, le=1e100, description="Adds l2/2 × |β|², on standardised columns, to the mean loss.")
]


class BaselineSpec(Request):
    kind: Literal["baseline"]
    strategy: Literal["mean", "median", "majority"] | None = None


class LinearSpec(Request):
    kind: Literal["linear"]
    l2: Penalty = 0


class LogisticSpec(Request):
    kind: Literal["logistic"]
    l2: Penalty = 0


class TreeSpec(Request):
    kind: Literal["tree"]
    criterion: Literal["gini", "entropy", "mse"] | None = None
    max_depth: Count | None = None
    max_leaf_nodes: Annotated[int, Field(ge=2, le=2**31 - 1), WHOLE] | None = None
    min_samples_leaf: Count = 1
    ccp_alpha: float = Field(default=0, ge=0, description="The impurity that a leaf must remove to stay.")


ModelSpec = TypeAliasType(
    "ModelSpec", Annotated[BaselineSpec | LinearSpec | LogisticSpec | TreeSpec, Field(discriminator="kind")]
)
