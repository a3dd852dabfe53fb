"""The objective in the coordinates that the penalties are defined in: coefficients of standardised columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Flags, Floats
from foldwise.core.features.encoding import Encoding
from foldwise.core.models.protocol import Spec

# The mean loss and its gradient, for coefficients of the encoding's terms: terms × outputs.
MeanLoss = Callable[[Floats], tuple[float, Floats]]


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A point is a flat vector, block by block, over the free terms.

    Beyond two classes every class has a block, so that no penalty depends on which is the reference.
    """

    free: Flags
    # Terms × free terms.
    basis: Floats
    # Blocks × outputs.
    contrasts: Floats
    l1: Floats
    l2: Floats

    @classmethod
    def of(cls, encoding: Encoding, free: Flags, spec: Spec, n_outputs: int = 1) -> "Coordinates":
        variances = encoding.variances()
        basis = np.diag(1 / np.sqrt(np.where(variances > 0, variances, 1)))
        basis[: encoding.has_intercept] -= encoding.shares() * np.diag(basis)
        contrasts = np.vstack([-np.ones(n_outputs), np.eye(n_outputs)]) if n_outputs > 1 else np.eye(1)
        penalised = np.tile(variances[free] > 0, len(contrasts))
        return cls(free, basis[:, free], contrasts, spec["l1"] * penalised, spec["l2"] * penalised)

    def to_terms(self, point: Floats) -> Floats:
        return np.asarray(self.basis @ point.reshape(len(self.contrasts), -1).T @ self.contrasts)

    def from_terms(self, coefficients: Floats) -> Floats:
        blocks = np.linalg.solve(self.basis[self.free], coefficients[self.free])
        return np.asarray(np.linalg.pinv(self.contrasts).T @ blocks.T).ravel()

    def curvature(self, of_terms: Floats) -> Floats:
        """From the mean loss's curvature over all terms, output by output. The ridge is added."""
        mapping = np.kron(self.contrasts.T, self.basis)
        return np.asarray(mapping.T @ of_terms @ mapping + np.diag(self.l2))


@dataclass(frozen=True, eq=False)
class Objective:
    coordinates: Coordinates
    mean_loss: MeanLoss

    @np.errstate(all="ignore")
    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """The whole objective, and the gradient of all of it but the l1 penalty."""
        on = self.coordinates
        loss, slopes = self.mean_loss(on.to_terms(point))
        penalty = on.l1 @ np.abs(point) + (on.l2 * point) @ point / 2
        return float(loss + penalty), (on.contrasts @ slopes.T @ on.basis).ravel() + on.l2 * point
