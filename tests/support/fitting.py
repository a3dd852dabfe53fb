"""Fits the core's models on plain columns, with no service between."""

from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter

from foldwise.core.labels import MISSING, Categories
from foldwise.core.models.complexity import measure_complexity
from foldwise.core.models.protocol import Shape
from foldwise.core.models.registry import MODELS
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features, Table
from foldwise.schemas.model_specs import ModelSpec


def settled(kind, sample, **options):
    """The spec as a run would hand it to the model."""
    levels = [len(c.levels) if isinstance(c, Categories) else None for c in sample.table.features.values()]
    shape = Shape("classification" if sample.table.n_classes else "regression", sample.table.n_classes, levels)
    shape = replace(shape, is_weighted=sample.is_weighted)
    return MODELS[kind].settle(TypeAdapter(ModelSpec).validate_python({"kind": kind, **options}).model_dump(), shape)


def column(cells):
    """Text is categories, with None for a missing cell; anything else is numbers, with NaN."""
    if np.asarray(cells).dtype.kind not in "UO":
        return np.asarray(cells, dtype=float)
    known = Categories.of([str(cell) for cell in cells if cell is not None])
    codes = np.full(len(cells), MISSING)
    codes[[cell is not None for cell in cells]] = known.codes
    return Categories(known.levels, codes)


def features_of(x):
    """Of columns by name, or of a matrix, whose columns become x0, x1, …"""
    named = x if isinstance(x, dict) else {f"x{index}": cells for index, cells in enumerate(x.T)}
    return Features({name: column(cells) for name, cells in named.items()})


def sample_of(x, y, weights=None):
    return Sample.of(Table(features_of(x), column(y)), None if weights is None else np.asarray(weights, dtype=float))


class Fit:
    def __init__(self, kind, x, y, weights=None, **options):
        has_classes = kind == "logistic" or options.get("criterion") in ("gini", "entropy")
        self.sample = sample_of(x, np.asarray(y).astype(str) if has_classes else y, weights)
        self.spec = settled(kind, self.sample, **options)
        self.model = MODELS[kind].fit(self.sample, self.spec)
        self.explanation = self.model.explain(self.sample, self.spec, None, 0.95)
        self.codes = {notice.code for notice in self.model.notices}

    def predict(self, x=None):
        if x is None:
            return self.model.predict(self.sample.table.features, self.sample.rows)
        n_rows = len(next(iter(x.values())) if isinstance(x, dict) else x)
        return self.model.predict(features_of(x), np.arange(n_rows))

    @property
    def complexity(self):
        return measure_complexity(self.model.size(self.sample, self.spec), self.sample, self.predict())

    def of_terms(self, field):
        """NaN where it is undefined."""
        return np.array([getattr(term, field) for term in self.explanation.coefficients], dtype=float)
