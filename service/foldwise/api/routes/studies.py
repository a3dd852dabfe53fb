"""Studies: searches for a model that lives elsewhere."""

from foldwise.api.routing import make_router

router = make_router("/v1/studies", "studies")
