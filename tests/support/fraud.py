"""A made-up fraud table, and the release gate on it."""

import io

import numpy as np
import polars as pl
from scipy.special import expit

REGIONS = ("north", "south", "east", "west", "online")


def fraud_table(n_rows, share_of_fraud=0.005, rows_a_customer=20, broken_region=None, seed=0):
    """The challenger sees the same evidence as the champion through less noise, except in a broken region."""
    random = np.random.default_rng(seed)
    n_customers = n_rows // rows_a_customer
    customer = random.integers(n_customers, size=n_rows)
    region = random.integers(len(REGIONS), size=n_customers)[customer]
    fraud = random.random(n_rows) < share_of_fraud * random.exponential(size=n_customers)[customer]
    evidence = 3.0 * fraud + 0.5 * random.standard_normal(n_customers)[customer]

    def probability(noise):
        seen = evidence + noise * random.standard_normal(n_rows)
        return expit(3.0 * (seen - 1.5) / (0.25 + noise**2) + np.log(share_of_fraud))

    is_broken = region == (REGIONS.index(broken_region) if broken_region else -1)
    return pl.DataFrame(
        {
            "customer": customer,
            "region": pl.Series(REGIONS).gather(region),
            "amount": random.lognormal(4, 0.8, n_rows).round(2),
            "fraud": fraud.astype(np.int8),
            "champion": probability(1.0),
            "challenger": probability(np.where(is_broken, 2.5, 0.8)),
        }
    )


def as_parquet(table):
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def gate_request(dataset_id):
    return {
        "data": {"dataset_id": dataset_id},
        "target": "fraud",
        "candidates": [{"name": name, "scores": name} for name in ("challenger", "champion")],
        "costs": [{"actual": 1, "predicted": 0, "column": "amount"}, {"actual": 0, "predicted": 1, "cost": 5}],
        "max_fpr": 0.01,
        "criteria": [{"metric": "recall_at_fpr", "margin": 0.02}, {"metric": "mean_cost", "margin": 0.02}],
        "group_by": "customer",
        "slice_by": ["region"],
    }
