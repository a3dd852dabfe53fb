"""The peers' cross-validations and refits, each in every way that may be its fastest."""

import os
from functools import partial
from itertools import product

import lightgbm
import numpy as np
from joblib import Parallel, delayed, parallel_config
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

CORES = os.cpu_count()
LEAST_SQUARES = {"Cholesky": Ridge(alpha=0, solver="cholesky"), "lstsq": LinearRegression(tol=1e-12)}


def in_threads(call):
    with parallel_config("threading", n_jobs=CORES), threadpool_limits(1):
        return call()


def in_processes(call):
    with parallel_config("loky", n_jobs=CORES):
        return call()


def warm_processes():
    in_processes(lambda: Parallel()(delayed(clone)(DecisionTreeClassifier()) for _ in range(4 * CORES)))


def on_all_cores(calls, ways=("threads", "processes", "BLAS threads")):
    """Each of the named calls with each way to use the cores."""
    runners = {"threads": in_threads, "processes": in_processes, "BLAS threads": lambda call: call()}
    return {
        ", ".join(filter(None, [name, way])): partial(runners[way], call)
        for (name, call), way in product(calls.items(), ways)
    }


def validate(model, features, target, folds, scoring):
    """The mean of each score, by our name for it."""
    scores = cross_validate(model, features, target, cv=folds, scoring=scoring)
    return {name: abs(scores[f"test_{name}"].mean()) for name in scoring}


def search_depths(features, target, folds, depths):
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": depths}, cv=folds)
    return {"accuracy": search.fit(features, target).best_score_}


def lightgbm_tree(features, categorical, target, folds, depth):
    """One tree of squared error on 0 and 1, which splits as Gini does. The table is binned once for all folds."""
    options = {"objective": "regression", "max_depth": depth, "num_leaves": 2**depth, "learning_rate": 1}
    options |= {"min_data_in_leaf": 1, "min_data_per_group": 1, "cat_smooth": 0, "cat_l2": 0}
    options |= {"force_row_wise": True, "verbose": -1, "num_threads": 1}
    binned = lightgbm.Dataset(features, target, categorical_feature=categorical, params=options).construct()

    def accuracy(train, test):
        tree = lightgbm.train(options, binned.subset(train), num_boost_round=1, keep_training_booster=True)
        return np.mean((tree.predict(features[test], num_threads=1) > 0.5) == target[test])

    return {"accuracy": np.mean(Parallel()(delayed(accuracy)(*fold) for fold in folds))}


def one_hot(codes, categorical, *, dense=False):
    """Without the first level, and scaled to unit variance, so that a penalty means what ours does."""
    indicators = OneHotEncoder(drop="first").fit_transform(codes[:, categorical])
    numbers, shares = np.delete(codes, categorical, axis=1), np.asarray(indicators.mean(axis=0)).ravel()
    scaled = indicators @ sparse.diags(1 / np.sqrt(shares * (1 - shares)))
    matrix = sparse.hstack([(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), scaled], format="csr")
    return matrix.toarray() if dense else matrix


def logistic(l2, n_train):
    return LogisticRegression(C=1 / (l2 * n_train), solver="newton-cholesky", tol=1e-6)


def _refit(model, features, target, seeds):
    draws = (np.random.default_rng(seed).integers(len(target), size=len(target)) for seed in seeds)
    return [clone(model).fit(features[rows], target[rows]).coef_ for rows in draws]


def bootstrap(model, features, target, replicates):
    """Each coefficient's standard deviation over the refits."""
    chunks = np.array_split(np.arange(replicates), 4 * CORES)
    return np.concatenate(Parallel()(delayed(_refit)(model, features, target, seeds) for seeds in chunks)).std(axis=0)
