"""Every kind of run. The routes, the store and the worker all follow from this list."""

from typing import Any

from foldwise.runs import comparison, cross_validation, evaluation, fit
from foldwise.runs.protocol import RunKind

_KINDS: tuple[RunKind[Any], ...] = (evaluation.KIND, comparison.KIND, fit.KIND, cross_validation.KIND)
RUN_KINDS = {kind.name: kind for kind in _KINDS}
