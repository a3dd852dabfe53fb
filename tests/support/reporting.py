"""Reports of runs that are carried out with no service."""

from datetime import UTC, datetime
from itertools import pairwise
from types import SimpleNamespace
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from foldwise.reports.context import Context
from foldwise.reports.runs import describe_run
from foldwise.runs.registry import RUN_KINDS
from tests.support.direct_runs import run_here

_OWN_MARKUP = ("text", "code_inline", "strong_open", "strong_close")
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


def read_markdown(markdown):
    """What a CommonMark reader with GitHub's tables sees. `live` is the text outside code, and `markup` is whatever
    a report does not write itself."""
    found = SimpleNamespace(headings=[], paragraphs=[], rows=[], live=[], markup=[])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    for before, token in pairwise(tokens):
        if token.type == "tr_open":
            found.rows.append([])
        elif token.type == "inline":
            text = "".join(child.content for child in token.children)
            {"heading_open": found.headings, "paragraph_open": found.paragraphs}.get(
                before.type, found.rows[-1] if found.rows else None
            ).append(text)
            found.live += [child.content for child in token.children if child.type == "text"]
            found.markup += [child.type for child in token.children if child.type not in _OWN_MARKUP]
        elif token.content not in ("", "<details><summary>Details</summary>\n", "</details>\n"):
            found.markup.append(token.content)
    return found


def texts_of(svg):
    """It must be well-formed XML."""
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]
