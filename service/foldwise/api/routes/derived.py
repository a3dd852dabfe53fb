"""Datasets that are made from another, for people who train elsewhere."""

from foldwise.api.routing import make_router

router = make_router("/v1/datasets", "datasets")
