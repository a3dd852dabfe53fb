"""The same prediction for every row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.core.arrays import Floats, Ints, weighted_mean
from foldwise.core.models.protocol import Coefficient, Model, Shape, Size, Spec, State
from foldwise.core.models.specs import ChoiceByTask
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.sorting import weighted_median
from foldwise.core.table import Features

STRATEGY = ChoiceByTask("strategy", {"classification": ("majority",), "regression": ("mean", "median")})


@dataclass(eq=False)
class Baseline(Model):
    kind = "baseline"

    # A number, or the classes' shares.
    constant: Floats

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return STRATEGY.task_of(spec)

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        return STRATEGY.settle(spec, shape.task)

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        if spec["strategy"] == "majority":
            weights = np.bincount(sample.class_codes, sample.mass, sample.table.n_classes)
            return cls(np.asarray(weights / weights.sum()))
        centre = weighted_mean if spec["strategy"] == "mean" else weighted_median
        return cls(np.array(centre(sample.numbers, sample.mass)))

    def predict(self, features: Features, rows: Ints) -> Floats:
        return np.full((len(rows), *self.constant.shape), self.constant)

    def parameters(self, sample: Sample, positive: int | None) -> list[Coefficient]:
        if not self.constant.ndim:
            return [Coefficient("(intercept)", None, float(self.constant))]
        return [
            Coefficient("(share)", *pair)
            for pair in zip(sample.labels, self.corrected(self.constant[None])[0].tolist(), strict=True)
        ]

    def size(self, sample: Sample, spec: Spec) -> Size:
        return Size(int(np.count_nonzero(self.constant)) - 1 if self.constant.ndim else 1)

    @classmethod
    def exact_spec(cls, spec: Spec) -> Spec | None:
        return spec

    def to_state(self) -> State:
        return {"constant": self.constant}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["constant"])
