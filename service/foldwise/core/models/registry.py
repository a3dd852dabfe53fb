"""Every kind of model, by the name that a request gives it."""

from foldwise.core.models.baseline import Baseline
from foldwise.core.models.linear import Linear
from foldwise.core.models.logistic import Logistic
from foldwise.core.models.protocol import Model
from foldwise.core.models.tree.model import Tree

_KINDS: tuple[type[Model], ...] = (Baseline, Linear, Logistic, Tree)
MODELS = {model.kind: model for model in _KINDS}
