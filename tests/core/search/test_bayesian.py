"""The Gaussian process against scikit-learn's, and what Bayesian search must cope with."""

import math
import statistics

import numpy as np
import pytest
from scipy import integrate
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from threadpoolctl import threadpool_limits

from foldwise.core.search import bayesian
from foldwise.core.search.acquisition import log_expected_improvement
from foldwise.core.search.gaussian_process import Kernel, Posterior, fit_kernel, negative_log_likelihood
from tests.support.searching import best_params, choice, floats, ints, plan_of, run_search, wavy
from tests.support.shared import published

ORDERED = np.zeros(2, dtype=bool)
LINE = {"x": floats(0, 1)}


def test_the_process_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    inputs, targets, new = random.random((15, 2)), random.standard_normal(15), random.random((5, 2))
    kernel = Matern([0.3, 0.8], nu=2.5) * ConstantKernel(1.7) + WhiteKernel(0.05)
    peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(inputs, targets)

    posterior = Posterior(Kernel(ORDERED, np.array([0.3, 0.8]), 1.7, 0.05), inputs, targets, np.full(15, 0.05))
    (mean, std), (peer_mean, peer_std) = posterior.predict(new), peer.predict(new, return_std=True)
    assert mean == pytest.approx(peer_mean)
    assert std**2 + 0.05 == pytest.approx(peer_std**2)
    assert posterior.lowest_mean() == pytest.approx(peer.predict(inputs).min())

    gaps = np.array([np.subtract.outer(column, column) ** 2 for column in inputs.T])
    cost, gradient = negative_log_likelihood(kernel.theta, gaps, targets)
    likelihood, peer_gradient = peer.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    assert cost + 15 / 2 * math.log(2 * math.pi) == pytest.approx(-likelihood)
    assert gradient == pytest.approx(-peer_gradient)


def test_the_fit_finds_the_noise_and_the_parameter_that_matters():
    random = np.random.default_rng(0)
    inputs = random.random((100, 2))
    kernel = fit_kernel(inputs, np.sin(9 * inputs[:, 0]) + 0.3 * random.standard_normal(100), ORDERED)
    assert math.sqrt(kernel.noise) == pytest.approx(0.3, rel=0.2)
    assert kernel.lengths[1] > 5 * kernel.lengths[0]


@pytest.mark.parametrize("z", [4, 0, -0.99, -1.01, -6, -50, -9999, -10001])
def test_log_expected_improvement_agrees_with_its_integral(z):
    # The integral over gains g of g × pdf(z - g), with pdf(z) taken out so that nothing underflows.
    integral = integrate.quad(lambda g: g * math.exp(z * g - g * g / 2), 0, 40 / max(1, -z), epsabs=0)[0]
    expected = math.log(2 * integral) - z * z / 2 - math.log(2 * math.pi) / 2
    found = log_expected_improvement(np.array([1 - 2.0 * z]), np.array([2.0]), 1)
    assert found[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("kind", "trials", "within", "seeds"), [("random", 100, 0.3, 20), ("bayesian", 25, 0.05, 4)])
def test_the_example_holds_for_other_seeds(kind, trials, within, seeds):
    example = published()["search_example"]
    for seed in range(1, seeds + 1):
        plan = plan_of({"p": floats(example["low"], example["high"])}, kind, "maximize", seed, trials=trials)
        best = best_params(plan, run_search(plan, wavy))
        assert best["p"] == pytest.approx(example["optimum"]["p"], abs=within)


def test_mixed_parameters_in_batches():
    def loss(rate, depth, kind):
        return (math.log10(rate) + 3) ** 2 + (depth - 7) ** 2 / 10 + (kind != "b")

    space = {"rate": floats(1e-6, 1, log=True), "depth": ints(1, 30), "kind": choice("a", "b", None)}
    plan = plan_of(space, "bayesian", trials=46)
    best = best_params(plan, run_search(plan, loss, batch=4))
    assert best == {"rate": pytest.approx(1e-3, rel=0.3), "depth": 7, "kind": "b"}


def test_pending_trials_are_kept_apart():
    plan = plan_of({"p": floats(0, 10)}, "bayesian", "maximize")
    trials = [trial.told(wavy(**plan.params(trial))) for trial in plan.ask([], 99)]
    batch = plan.ask(trials, 4)
    assert [trial.phase for trial in trials + batch] == ["warmup"] * 5 + ["guided"] * 4
    assert np.diff(sorted(trial.point[0] for trial in batch)).min() > 0.05
    assert plan.ask(trials + batch[:3]) == batch[3:]


def test_noisy_scores_still_lead_to_the_optimum():
    noise, plan = np.random.default_rng(0), plan_of(LINE, "bayesian", trials=40)
    trials = run_search(plan, lambda x: 4 * (x - 0.7) ** 2 + 0.1 * noise.standard_normal())
    assert statistics.median(abs(trial.point[0] - 0.7) for trial in trials[20:]) < 0.1


@pytest.mark.parametrize("bad", [None, 1e300])
def test_the_search_leaves_a_region_where_trials_fail_or_diverge(bad):
    plan = plan_of(LINE, "bayesian", trials=25)
    trials = run_search(plan, lambda x: bad if x > 0.5 else 1e-6 * (x - 0.2) ** 2)
    assert best_params(plan, trials)["x"] == pytest.approx(0.2, abs=0.01)
    assert sum(trial.point[0] > 0.5 for trial in trials[5:]) <= 5


def test_a_stalled_search_looks_elsewhere(monkeypatch):
    def far_trials(seed):
        plan = plan_of({"x": floats(0, 1), "y": floats(0, 1)}, "bayesian", trials=30, seed=seed)
        trials = run_search(plan, lambda x, y: math.hypot(x - 0.3, y - 0.6) ** 2)
        return sum(math.dist(trial.point, (0.3, 0.6)) > 0.05 for trial in trials[20:])

    leaping = list(map(far_trials, range(4)))
    monkeypatch.setattr(bayesian, "LEAP", 0)
    staying = list(map(far_trials, range(4)))
    assert min(leaping) >= 5 > np.mean(staying)


def test_the_number_of_blas_threads_changes_no_bit(monkeypatch):
    space = {"x": floats(0, 1), "y": floats(0, 1)}
    trials = run_search(plan_of(space, "random", trials=200), lambda x, y: math.sin(9 * x) * y, batch=200)
    kernels = []
    monkeypatch.setattr(bayesian, "fit_kernel", lambda *given: kernels.append(fit_kernel(*given)) or kernels[-1])
    asked = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            asked.append(plan_of(space, "bayesian", trials=201).ask(trials))
    assert asked[0] == asked[1]
    assert kernels[0].lengths.tolist() == kernels[1].lengths.tolist()
