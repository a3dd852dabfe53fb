"""A two-class report as scikit-learn gives it, and the thirty lines of FastAPI that serve it."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn import calibration, metrics


def report(actual, scores, weights=None):
    predicted = (scores > 0.5).astype(np.int64)
    (tn, fp), _ = metrics.confusion_matrix(actual, predicted, sample_weight=weights)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(actual, predicted, sample_weight=weights)
    fpr, tpr, _ = metrics.roc_curve(actual, scores, sample_weight=weights)
    metrics.precision_recall_curve(actual, scores, sample_weight=weights)
    calibration.calibration_curve(actual, scores, n_bins=10, strategy="quantile")
    return {
        "accuracy": metrics.accuracy_score(actual, predicted, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted, sample_weight=weights),
        "kappa": metrics.cohen_kappa_score(actual, predicted, sample_weight=weights),
        "mcc": metrics.matthews_corrcoef(actual, predicted, sample_weight=weights),
        "precision": precision[1],
        "recall": recall[1],
        "f1": f1[1],
        "f1_macro": f1.mean(),
        "specificity": tn / (tn + fp),
        "roc_auc": metrics.roc_auc_score(actual, scores, sample_weight=weights),
        "average_precision": metrics.average_precision_score(actual, scores, sample_weight=weights),
        "ks": np.abs(tpr - fpr).max(),
        "log_loss": metrics.log_loss(actual, scores, sample_weight=weights),
        "brier": metrics.brier_score_loss(actual, scores, sample_weight=weights),
    }


class Scored(BaseModel):
    actual: list[int]
    scores: list[float]


app = FastAPI()


@app.post("/score")
def score(body: Scored) -> dict[str, float]:
    return report(np.array(body.actual), np.array(body.scores))
