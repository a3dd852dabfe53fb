"""A Gaussian process over shares: Matérn 5/2, a length scale for each parameter, and noise.

Its targets are standardised. Two different values of a choice are one unit apart, whichever they are.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Flags, Floats

LEAST_NOISE = 1e-8


@dataclass(frozen=True)
class Prior:
    """Normal, on the logarithm of a hyperparameter."""

    median: float
    spread: float
    low: float
    high: float


LENGTH = Prior(median=0.2, spread=1.0, low=0.005, high=50)
SIGNAL = Prior(median=1, spread=1.0, low=0.05, high=100)
NOISE = Prior(median=1e-4, spread=3.0, low=LEAST_NOISE, high=2)


@dataclass(frozen=True)
class Kernel:
    """`signal` and `noise` are variances."""

    unordered: Flags
    lengths: Floats
    signal: float
    noise: float

    def between(self, first: Floats, second: Floats) -> Floats:
        squared = np.zeros((len(first), len(second)))
        for axis, length in enumerate(self.lengths):
            squared += _squared_gaps(first[:, axis], second[:, axis], self.unordered[axis]) / length**2
        return self.signal * _matern(squared)[0]


class Posterior:
    def __init__(self, kernel: Kernel, inputs: Floats, targets: Floats, noise: Floats) -> None:
        self.kernel, self.inputs, self._targets, self._noise = kernel, inputs, targets, noise
        self._factor = linalg.cholesky(kernel.between(inputs, inputs) + np.diag(noise), lower=True, check_finite=False)
        self._weights = linalg.cho_solve((self._factor, True), targets, check_finite=False)

    def predict(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of the function itself, without the noise."""
        covariance = self.kernel.between(inputs, self.inputs)
        explained = linalg.solve_triangular(self._factor, covariance.T, lower=True, check_finite=False)
        variance = self.kernel.signal - np.einsum("ij,ij->j", explained, explained)
        return covariance @ self._weights, np.sqrt(np.maximum(variance, 1e-12))

    def lowest_mean(self) -> float:
        """The best value so far as the process sees it, which a lucky draw of the noise does not set."""
        return float(np.min(self._targets - self._noise * self._weights))

    def believing(self, inputs: Floats) -> "Posterior":
        """As if these trials had come out as expected, so that nothing is left to learn there."""
        if not len(inputs):
            return self
        return Posterior(
            self.kernel,
            np.vstack([self.inputs, inputs]),
            np.append(self._targets, self.predict(inputs)[0]),
            np.append(self._noise, np.full(len(inputs), LEAST_NOISE)),
        )


def fit_kernel(inputs: Floats, targets: Floats, unordered: Flags) -> Kernel:
    """The hyperparameters of greatest posterior density."""
    from scipy.optimize import minimize

    n_axes = len(unordered)
    priors = [LENGTH] * n_axes + [SIGNAL, NOISE]
    centers, spreads = np.log([prior.median for prior in priors]), np.array([prior.spread for prior in priors])
    # Points lie further apart the more parameters there are.
    centers[:n_axes] += math.log(n_axes) / 2
    gaps = np.array([_squared_gaps(column, column, flag) for column, flag in zip(inputs.T, unordered, strict=True)])

    def cost(logs: Floats) -> tuple[float, Floats]:
        value, gradient = negative_log_likelihood(logs, gaps, targets)
        distances = (logs - centers) / spreads
        return value + distances @ distances / 2, gradient + distances / spreads

    bounds = np.log([(prior.low, prior.high) for prior in priors])
    # Rough scores can be explained by short length scales or by noise, and each is a local optimum.
    starts = [np.append(centers[:-1], math.log(noise)) for noise in (NOISE.median, 0.2)]
    options = {"maxfun": 50, "ftol": 1e-5}
    found = [minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options) for start in starts]
    *lengths, signal, noise = np.exp(min(found, key=lambda each: each.fun).x)
    return Kernel(unordered, np.array(lengths), signal, noise)


def negative_log_likelihood(logs: Floats, gaps: Floats, targets: Floats) -> tuple[float, Floats]:
    """Up to a constant, with its gradient. `logs` are of the length scales, the signal and the noise."""
    scales, (signal, noise) = np.exp(-2 * logs[:-2]), np.exp(logs[-2:])
    correlation, slope = _matern(np.tensordot(scales, gaps, 1))
    factor = linalg.cholesky(signal * correlation + noise * np.eye(len(targets)), lower=True, check_finite=False)
    weights = linalg.cho_solve((factor, True), targets, check_finite=False)
    half_inverse = linalg.lapack.dpotri(factor, lower=True)[0]
    # Rasmussen and Williams, equation 5.9.
    residual = half_inverse + np.tril(half_inverse, -1).T - np.outer(weights, weights)
    by_length = signal * scales * np.tensordot(gaps, residual * slope, 2)
    gradient = np.append(by_length, [signal * np.vdot(residual, correlation), noise * np.trace(residual)]) / 2
    return float(targets @ weights / 2 + np.log(np.diag(factor)).sum()), gradient


def _squared_gaps(first: Floats, second: Floats, unordered: bool) -> Floats:
    gaps = first[:, None] - second
    return (gaps != 0).astype(np.float64) if unordered else gaps * gaps


def _matern(squared: Floats) -> tuple[Floats, Floats]:
    """The correlation at these squared distances, and -2 times its derivative by them."""
    root = np.sqrt(5 * squared)
    decay = np.exp(-root)
    linear = (1 + root) * decay
    return linear + 5 / 3 * squared * decay, 5 / 3 * linear
