"""Datasets that are made from another, for people who train elsewhere."""

from fastapi import Response

from foldwise.api.dependencies import CurrentProject, IdempotencyKey
from foldwise.api.routing import make_router
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.derived import FoldsRequest, Partition, PartitionRequest, RebalancedRequest
from foldwise.services import derived

router = make_router("/v1/datasets", "datasets")


@router.post("/{id}/partitions", status_code=201)
def partition_dataset(
    id: str, body: PartitionRequest, project: CurrentProject, response: Response, key: IdempotencyKey = None
) -> Partition:
    """Divides a dataset into one to train on and a sealed one to test on."""
    partition = derived.partition(project, id, body, key)
    _located(partition.train, response)
    return partition


@router.post("/{id}/folds", status_code=201)
def add_dataset_folds(
    id: str, body: FoldsRequest, project: CurrentProject, response: Response, key: IdempotencyKey = None
) -> Dataset:
    """The same rows with a column `fold`, from 1; further repeats are `fold_2`, `fold_3` and so on."""
    return _located(derived.add_folds(project, id, body, key), response)


@router.post("/{id}/rebalanced", status_code=201)
def rebalance_dataset(
    id: str, body: RebalancedRequest, project: CurrentProject, response: Response, key: IdempotencyKey = None
) -> Dataset:
    """A copy with more even classes. It is for training alone: a run that validates on it warns of leakage."""
    return _located(derived.rebalance(project, id, body, key), response)


def _located(dataset: Dataset, response: Response) -> Dataset:
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset
