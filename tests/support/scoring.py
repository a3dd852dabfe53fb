"""Scores requests with no service between, and reads reports."""

import pytest

from foldwise.schemas.scores import ClassificationScoreRequest, RegressionScoreRequest
from foldwise.services.scores import score_classification, score_regression

NO_INTERVALS = {"method": "none"}


def score(**body):
    """A report of numbers if `actual` holds floats, else of classes."""
    if isinstance(body["actual"][0], float):
        return score_regression(RegressionScoreRequest.model_validate(body)).model_dump()
    return score_classification(ClassificationScoreRequest.model_validate(body)).model_dump()


def values(report):
    return {name: estimate["value"] for name, estimate in report["metrics"].items()}


def ends(estimate):
    return estimate["interval"]["lower"], estimate["interval"]["upper"]


def printed(text):
    """Equal to whatever rounds to a published figure."""
    mantissa, _, exponent = text.lower().partition("e")
    last_digit = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    return pytest.approx(float(text), abs=max(last_digit / 2, 1e-12))
