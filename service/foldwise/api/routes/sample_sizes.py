"""Sample sizes, from a run's own variance."""

from foldwise.api.dependencies import CurrentProject
from foldwise.api.routing import make_router
from foldwise.schemas.evaluations import SampleSize
from foldwise.schemas.sample_sizes import SampleSizeRequest
from foldwise.services import sample_sizes

router = make_router("/v1", "runs")


@router.post("/sample-sizes")
def estimate_sample_size(body: SampleSizeRequest, project: CurrentProject) -> SampleSize:
    """How many rows or groups in all, like those of a run, tell a difference from zero or narrow an interval."""
    return sample_sizes.estimate_sample_size(project, body)
