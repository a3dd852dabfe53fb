"""How much data a test or an interval needs, by the variance that a run has found."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from foldwise.schemas.base import Name, Request, problem


class SampleSizeRequest(Request):
    run_id: Name = Field(
        description="An evaluation, comparison, cross-validation or selection that has succeeded. "
        "The example's `ID` is the `id` from the example of create_cross_validation."
    )
    metric: Name
    difference: float | None = Field(
        default=None, description="A true difference in the run's first pair, to be told from zero."
    )
    half_width: Annotated[float, Field(gt=0)] | None = Field(
        default=None, description="Half the width that the first candidate's interval is to have."
    )
    power: float = Field(default=0.8, ge=0.5, lt=1, description="The chance of finding `difference`.")

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if (self.difference is None) == (self.half_width is None):
            message = "Give either a `difference` to tell from zero or a `half_width` for an interval, and not both."
            raise problem("invalid_sample_size", message)
        if self.difference == 0:
            message = "No sample tells 0 from zero. Give as `difference` the smallest one that would matter."
            raise problem("invalid_sample_size", message)
        return self
