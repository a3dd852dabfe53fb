"""Reports of runs that are carried out with no service."""

from datetime import UTC, datetime
from xml.etree import ElementTree

from foldwise.reports.context import Context
from foldwise.reports.runs import describe_run
from foldwise.runs.registry import RUN_KINDS
from tests.support.direct_runs import run_here

_THEN = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


def stored_run(kind, columns, **body):
    """As the service would read it back."""
    done = run_here(kind, columns, **body)
    fields = {
        **{"id": "run_here", "kind": kind, "name": body.get("name"), "tags": [], "status": "succeeded"},
        **{"progress": {"done": 1, "total": 1}, "summary": {}, "error": None, "attempts": 1},
        **dict.fromkeys(("created_at", "started_at", "finished_at"), _THEN),
        "provenance": {"version": "1", "dataset_sha256": "0" * 64},
    }
    return RUN_KINDS[kind].run_type.model_validate(fields | done)


def document_of(kind, columns, **body):
    return describe_run(stored_run(kind, columns, **body), Context())


def texts_of(svg):
    """It must be well-formed XML."""
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]
