"""The figures of a whole fit that R's `summary` prints."""

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats, finite_or_none
from foldwise.core.models.glm.least_squares import LeastSquares
from foldwise.core.models.glm.sandwich import is_robust
from foldwise.core.models.glm.solution import Solution
from foldwise.core.resampling.sample import Sample

Summary = dict[str, float | str | None]


@np.errstate(all="ignore")
def summarise_regression(problem: LeastSquares, solution: Solution) -> Summary:
    """Without an intercept, R² and F are taken about zero. Weights are scaled to a mean of 1."""
    n_rows, of_null = problem.sample.size, int(problem.encoding.has_intercept)
    parameters, residual = solution.count_parameters(), np.float64(problem.residual_length(solution.coefficients))
    freedom, unexplained = np.float64(max(n_rows - parameters, 0)), (residual / problem.spread) ** 2
    if solution.scale is not None:
        reason = "A robust fit gives its scale as `residual_sd`. R² and the F test rest on squared errors."
        return {"residual_sd": solution.scale, "residual_df": freedom, "undefined": reason}
    figures = {
        "residual_sd": residual * np.sqrt(n_rows / freedom),
        "residual_df": freedom,
        "r2": 1 - unexplained,
        "adjusted_r2": 1 - unexplained * (n_rows - of_null) / freedom,
    }
    if isinstance(solution.std_errors, str):
        reason = f"There is no F test. {solution.std_errors}"
    else:
        statistic = max(1 / unexplained - 1, 0) * freedom / (parameters - of_null)
        reason = "The fit is exact, or has no term to test, so there is no F test."
        if is_robust(problem.spec, problem.sample) and problem.sandwich and parameters > of_null:
            statistic = np.float64(problem.sandwich.f_statistic(solution.coefficients[:, 0], problem.free, of_null))
            reason = "Some terms rest on rows that are fitted exactly, so there is no robust F test."
        p_value = special.fdtrc(parameters - of_null, freedom, statistic) if np.isfinite(statistic) else np.nan
        figures |= {"f_statistic": statistic, "f_df": np.float64(parameters - of_null), "f_p_value": p_value}
    summary: Summary = {name: finite_or_none(value) for name, value in figures.items()}
    return summary | {"undefined": reason if summary.get("f_p_value") is None else None}


@np.errstate(all="ignore")
def summarise_classification(sample: Sample, of_truth: Floats, parameters: float, has_intercept: bool) -> Summary:
    """`of_truth` is the log probability of each row's class. Without an intercept the null model gives even odds."""
    weights = sample.mass * (sample.size / sample.mass.sum())
    support = np.bincount(sample.class_codes, weights)
    support = support[support > 0]
    deviance = -2 * float(weights @ of_truth)
    odds = support if has_intercept else np.ones(len(support))
    null_deviance = -2 * float(support @ np.log(odds / odds.sum()))
    return {
        "residual_df": max(sample.size * (len(support) - 1) - parameters, 0),
        "deviance": deviance,
        "null_deviance": null_deviance,
        "mcfadden_r2": finite_or_none(1 - np.float64(deviance) / null_deviance),
    }
