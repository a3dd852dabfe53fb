"""Probes, and metrics for Prometheus."""

from fastapi import Request
from fastapi.responses import PlainTextResponse

from foldwise import __version__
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
def check_readiness(request: Request) -> Health:
    """Answers 200 when the database and the blobs can be read and a worker is alive, and otherwise 503."""
    if obstacle := find_obstacle(request.app.state.gate.keyring.default_project):
        raise ProblemError(503, "not_ready", obstacle)
    return Health(status="ok", version=__version__)


@router.get("/metrics", response_class=PlainTextResponse)
def export_metrics(request: Request) -> PlainTextResponse:
    """This process's requests and the whole service's queue, for Prometheus."""
    telemetry = request.app.state.telemetry
    return PlainTextResponse(telemetry.render(), media_type=telemetry.media_type)
