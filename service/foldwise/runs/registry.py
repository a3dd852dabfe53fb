"""Every kind of run. The routes, the store and the worker all follow from this list."""

from typing import Any

from foldwise.runs import bootstrap, comparison, cross_validation, diagnosis, evaluation, fit, selection, tuning
from foldwise.runs.protocol import RunKind

_KINDS: tuple[RunKind[Any], ...] = tuple(
    module.KIND for module in (evaluation, comparison, fit, cross_validation, bootstrap, tuning, selection, diagnosis)
)
RUN_KINDS = {kind.name: kind for kind in _KINDS}
