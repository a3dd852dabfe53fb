"""All that happens to training rows, from a fold to a fitted model."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.models.protocol import Model, Shape, Spec
from foldwise.core.models.registry import MODELS
from foldwise.core.resampling.dealing import pick_rows
from foldwise.core.resampling.rebalancing import Rebalancing, class_shares, prior_odds
from foldwise.core.resampling.sample import Related, Sample
from foldwise.core.resampling.splits import strata_of
from foldwise.core.table import Table


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    spec: Spec
    # The real rows that it learnt from, and what rebalancing made of them.
    given: Sample
    seen: Sample
    seconds: float


@dataclass(frozen=True)
class Training:
    """Some specs of one kind of model, which all get the same rows. By default, every feature and every row."""

    specs: Sequence[Spec]
    rebalancing: Rebalancing | None = None
    features: tuple[str, ...] | None = None
    share: float = 1

    @property
    def kind(self) -> type[Model]:
        return MODELS[self.specs[0]["kind"]]

    @property
    def effort(self) -> float:
        """About how many plain fits it is worth."""
        return sum(map(self.kind.effort, self.specs))

    def table_of(self, sample: Sample) -> Table:
        return sample.table if self.features is None else sample.table.select(self.features)

    def select(self, sample: Sample) -> Sample:
        if self.share < 1:
            strata, n_rows = strata_of(sample, sample.table.n_classes > 0), math.ceil(self.share * len(sample))
            sample = sample.take(np.sort(pick_rows(strata, n_rows, sample.seed.stream("share"))))
        return sample if self.features is None else sample.with_features(self.features)

    def fit(self, sample: Sample) -> Iterator[Trained]:
        """A fit for each spec."""
        started, given = time.perf_counter(), self.select(sample)
        seen, notices = self.rebalancing.apply(given) if self.rebalancing else (given, [])
        for spec, model in zip(self.specs, self.kind.fit_many(seen, self.specs), strict=True):
            model.notices = [*notices, *model.notices]
            if self.rebalancing and self.rebalancing.correct_priors:
                model.correct_priors(prior_odds(given, seen))
            elif self.rebalancing:
                model.even_shares = class_shares(seen)
            yield Trained(model, spec, given, seen, time.perf_counter() - started)
            started = time.perf_counter()

    def shares_work(self, shape: Shape) -> bool:
        is_as_given = self.rebalancing is None and self.share == 1
        return is_as_given and all(self.kind.shares_work(spec, shape) for spec in self.specs)

    def fit_related(self, related: Related) -> list[Iterator[Trained]]:
        """For each sample, what `fit` gives."""
        if not self.shares_work(Shape.of(self.table_of(related.whole))):
            return list(map(self.fit, related.samples))
        started, samples = time.perf_counter(), list(map(self.select, related.samples))
        by_sample = self.kind.fit_together(Related(self.select(related.whole), samples, related.part_of), self.specs)
        seconds = (time.perf_counter() - started) / len(samples) / len(self.specs)
        return [
            iter(
                [Trained(model, spec, sample, sample, seconds) for model, spec in zip(models, self.specs, strict=True)]
            )
            if models
            else self.fit(sample)
            for sample, models in zip(samples, by_sample, strict=True)
        ]

    def fit_one(self, sample: Sample) -> Trained:
        (trained,) = self.fit(sample)
        return trained
