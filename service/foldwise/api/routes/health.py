"""Probes."""

from foldwise import __version__
from foldwise.api.dependencies import CurrentProject
from foldwise.api.errors import ProblemError
from foldwise.api.routing import make_router
from foldwise.schemas.health import Health
from foldwise.services.readiness import find_obstacle

router = make_router("", "health")


@router.get("/healthz")
async def check_health() -> Health:
    """Answers while the process is alive."""
    return Health(status="ok", version=__version__)


@router.get("/readyz")
def check_readiness(project: CurrentProject) -> Health:
    """Answers 200 when the database and the blobs can be read and a worker is alive, and otherwise 503."""
    if obstacle := find_obstacle(project):
        raise ProblemError(503, "not_ready", obstacle)
    return Health(status="ok", version=__version__)
