"""Reports and plots, of runs and of studies."""

from collections.abc import Callable
from typing import Any

from fastapi import Response

from foldwise.api.dependencies import CurrentProject
from foldwise.api.routing import make_router
from foldwise.reports.document import Document
from foldwise.reports.rendering import POLICY, draw, render_report
from foldwise.schemas.plots import PlotPage
from foldwise.services.project import Project
from foldwise.services.reports import find_plot, run_report, study_report

router = make_router("/v1", "reports")

HTML, SVG = "text/html", "image/svg+xml"
_HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def _answering_with(media_type: str, description: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string"}}}
    return {"response_class": Response, "responses": {200: {"description": description, "content": content}}}


def _send(content: str, media_type: str, file_name: str) -> Response:
    headers = _HEADERS | {"Content-Disposition": f'inline; filename="{file_name}"'}
    return Response(content, media_type=media_type, headers=headers)


def _add_routes(collection: str, noun: str, describe: Callable[[Project, str], Document]) -> None:
    @router.get(f"/{collection}/{{id}}/report", name=f"get_{noun}_report", **_answering_with(HTML, "The report."))
    def get_report(id: str, project: CurrentProject) -> Response:
        """One HTML file that needs no other: the answer in a sentence, then warnings, tables and plots."""
        document = describe(project, id)
        return _send(render_report(document), HTML, f"{document.id}.html")

    @router.get(f"/{collection}/{{id}}/plots", name=f"list_{noun}_plots")
    def list_plots(id: str, project: CurrentProject) -> PlotPage:
        """The names of the report's plots, in its order."""
        return PlotPage(items=list(describe(project, id).plots), next_cursor=None)

    @router.get(
        f"/{collection}/{{id}}/plots/{{name}}.svg", name=f"get_{noun}_plot", **_answering_with(SVG, "The plot.")
    )
    def get_plot(id: str, name: str, project: CurrentProject) -> Response:
        """One of the report's plots, as SVG."""
        document = describe(project, id)
        plot = find_plot(document, name)
        return _send(draw(plot).markup, SVG, f"{document.id}_{plot.name}.svg")


_add_routes("runs", "run", run_report)
_add_routes("studies", "study", study_report)
