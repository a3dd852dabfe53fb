"""A two-class report as scikit-learn gives it, and the thirty lines of FastAPI that serve it."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn import calibration, metrics


def report(actual, scores):
    predicted = (scores > 0.5).astype(np.int64)
    (tn, fp), _ = metrics.confusion_matrix(actual, predicted)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(actual, predicted)
    fpr, tpr, _ = metrics.roc_curve(actual, scores)
    metrics.precision_recall_curve(actual, scores)
    calibration.calibration_curve(actual, scores, n_bins=10, strategy="quantile")
    return {
        "accuracy": metrics.accuracy_score(actual, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
        "kappa": metrics.cohen_kappa_score(actual, predicted),
        "mcc": metrics.matthews_corrcoef(actual, predicted),
        "precision": precision[1],
        "recall": recall[1],
        "f1": f1[1],
        "f1_macro": f1.mean(),
        "specificity": tn / (tn + fp),
        "roc_auc": metrics.roc_auc_score(actual, scores),
        "average_precision": metrics.average_precision_score(actual, scores),
        "ks": np.abs(tpr - fpr).max(),
        "log_loss": metrics.log_loss(actual, scores),
        "brier": metrics.brier_score_loss(actual, scores),
    }


class Scored(BaseModel):
    actual: list[int]
    scores: list[float]


app = FastAPI()


@app.post("/score")
def score(body: Scored) -> dict[str, float]:
    return report(np.array(body.actual), np.array(body.scores))
