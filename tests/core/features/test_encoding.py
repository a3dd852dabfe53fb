"""Text, missing cells and unseen levels, as linear and logistic fits take them."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from foldwise.core.features.encoding import MAX_LEVELS
from tests.support.fitting import Fit, features_of


@pytest.mark.parametrize(("kind", "family"), [("linear", sm.families.Gaussian), ("logistic", sm.families.Binomial)])
def test_text_and_missing_cells_equal_indicators_and_the_mean(kind, family):
    random = np.random.default_rng(0)
    shop, size = random.choice(["west", "east", "north", None], 200), random.choice(["10", "9"], 200)
    age, y = np.where(random.random(200) < 0.2, np.nan, random.normal(40, 9, 200)), random.integers(2, size=200)
    shops = [[cell == level for cell in shop] for level in ("north", "west", None)]
    design = np.column_stack([np.ones(200), *shops, np.nan_to_num(age, nan=np.nanmean(age)), size == "10"])
    fit, oracle = Fit(kind, {"shop": shop, "age": age, "size": size}, y), sm.GLM(y, design, family()).fit(tol=1e-13)
    assert fit.model.encoding.terms == ["(intercept)", "shop=north", "shop=west", "shop=(missing)", "age", "size=10"]
    assert_allclose(fit.of_terms("estimate"), oracle.params, rtol=1e-8)
    assert_allclose(fit.of_terms("std_error"), oracle.bse, rtol=1e-6)


@pytest.mark.parametrize(("cell", "code"), [("north", "unseen_category"), (None, "values_imputed")])
def test_a_cell_that_training_lacked_gets_the_mean_effect_and_a_warning(cell, code):
    fit = Fit("linear", {"shop": ["east", "west", "west"]}, [10, 20, 20], [2, 1, 5])
    new = {"shop": ["west", cell]}
    assert_allclose(fit.predict(new), [20, 17.5])
    assert [notice.code for notice in fit.model.warn_of_cells(features_of(new), np.arange(2))] == [code]


def test_the_rarest_levels_share_a_term():
    common = [f"common {index}" for index in range(MAX_LEVELS)]
    y = [*range(MAX_LEVELS)] * 2 + [1000, 3000, -7]
    fit = Fit("linear", {"shop": [*common, *common, "a", "z", None]}, y)
    assert fit.codes == {"levels_pooled"}
    assert fit.model.encoding.terms[-2:] == ["shop=(other)", "shop=(missing)"]
    assert_allclose(fit.predict({"shop": ["common 7", "a", "z", None]}), [7, 2000, 2000, -7])
