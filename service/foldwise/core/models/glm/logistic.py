"""Logistic regression for two or more classes."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features.encoding import Encoding
from foldwise.core.models.glm.maximum_likelihood import solve_log_odds
from foldwise.core.models.glm.newton import softmax
from foldwise.core.models.glm.options import settle_solver
from foldwise.core.models.glm.summaries import summarise_classification
from foldwise.core.models.glm.terms_model import TermsModel, encode_and_solve
from foldwise.core.models.protocol import Coefficient, Explanation, Shape, Size, Spec, State
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features


@dataclass(eq=False, kw_only=True)
class Logistic(TermsModel):
    """`classes` are those that the training rows had; the others get probability zero."""

    kind = "logistic"

    n_classes: int
    classes: Ints
    # Of a fresh fit whose solver has left them: its sample, and the probabilities of its rows.
    own: tuple[Sample, Floats] | None = None

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return "classification"

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        return settle_solver(spec, shape, "newton")

    @classmethod
    def exact_spec(cls, spec: Spec) -> Spec | None:
        return {**spec, "solver": "newton", "descent": None}

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        is_present = np.bincount(codes := sample.class_codes) > 0
        classes, codes = np.flatnonzero(is_present), codes if is_present.all() else (is_present.cumsum() - 1)[codes]
        encoding, solution = encode_and_solve(sample, spec, partial(solve_log_odds, sample, spec, codes))
        return cls(
            encoding=encoding,
            coefficients=solution.coefficients,
            solution=solution,
            n_classes=sample.table.n_classes,
            classes=classes,
            notices=solution.notices,
            own=(sample, solution.fitted)
            if solution.fitted is not None and is_present.sum() == sample.table.n_classes
            else None,
        )

    def predict(self, features: Features, rows: Ints) -> Floats:
        if self.own and rows is self.own[0].rows and features is self.own[0].table.features:
            return self.own[1]
        probabilities = np.zeros((len(rows), self.n_classes))
        probabilities[:, self.classes] = softmax(self.encoding.linear_predictor(features, rows, self.coefficients))
        return probabilities

    def parameters(self, sample: Sample, positive: int | None) -> list[Coefficient]:
        if len(self.classes) == 2 and self.classes[0] == positive:
            return self._estimates([sample.labels[self.classes[0]]], sign=-1)
        return self._estimates([sample.labels[code] for code in self.classes[1:]])

    def references(self) -> dict[str, object]:
        return {term: (levels, int(self.classes[0])) for term, levels in super().references().items()}

    def correct_priors(self, odds: Floats) -> None:
        """In the intercepts where there are any, so that the coefficients still give the probabilities."""
        if self.encoding.has_intercept:
            self.coefficients, self.own = self.coefficients.copy(), None
            self.coefficients[0] += np.log(odds[self.classes[1:]] / odds[self.classes[0]])
        else:
            super().correct_priors(odds)

    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        assert self.solution is not None
        log_odds = self.encoding.linear_predictor(sample.table.features, sample.rows, self.coefficients)
        logs = special.log_softmax(np.column_stack([np.zeros(len(sample)), log_odds]), axis=1)
        of_truth = logs[np.arange(len(sample)), np.searchsorted(self.classes, sample.class_codes)]
        parameters = self.solution.count_parameters()
        return Explanation(
            self._with_tests(self.parameters(sample, positive), confidence, np.inf),
            convergence=self.solution.convergence,
            summary=summarise_classification(sample, of_truth, parameters, self.encoding.has_intercept),
        )

    def size(self, sample: Sample, spec: Spec) -> Size:
        assert self.solution is not None
        return self.solution.size()

    def to_state(self) -> State:
        fitted = {"n_classes": self.n_classes, "classes": self.classes, "coefficients": self.coefficients}
        return self.encoding.to_state() | fitted

    @classmethod
    def from_state(cls, state: State) -> Self:
        fitted = {name: state[name] for name in ("n_classes", "classes", "coefficients")}
        return cls(encoding=Encoding.from_state(state), **fitted)
