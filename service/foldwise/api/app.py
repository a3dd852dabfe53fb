"""The FastAPI application."""

from functools import partial

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

import foldwise
from foldwise.api.calls import Calls
from foldwise.api.errors import install_error_handlers
from foldwise.api.fronting import add_front
from foldwise.api.gate import DOCS_ASSETS, Gate, Gated
from foldwise.api.hosts import KeylessRules
from foldwise.api.observing import Observed
from foldwise.api.openapi import build_document
from foldwise.api.queueing import Line
from foldwise.api.routes import (
    datasets,
    derived,
    health,
    models,
    monitors,
    reports,
    runs,
    sample_sizes,
    scores,
    studies,
    tunings,
)
from foldwise.services.keyring import Keyring
from foldwise.services.run_watch import RunWatch
from foldwise.store.store import Store


def describe_app(*, has_pages: bool = True) -> FastAPI:
    """The routes alone, which is enough for the OpenAPI document."""
    app = FastAPIOffline(
        title="Foldwise",
        summary="How good is this model, how sure are we, and is it better than that one?",
        version=foldwise.__version__,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        # A redirect has no body, so a trailing slash would look like an empty answer.
        redirect_slashes=False,
        # Swagger UI would otherwise send the document's address to an outside validator.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    for resource in (
        scores,
        datasets,
        derived,
        runs,
        sample_sizes,
        tunings,
        models,
        studies,
        monitors,
        reports,
        health,
    ):
        app.include_router(resource.router)
    if has_pages:
        from foldwise.api import pages

        app.include_router(pages.router)
    app.include_router(monitors.reading)
    install_error_handlers(app)
    app.state.calls = None
    app.openapi = partial(build_document, app)  # type: ignore[method-assign]
    return app


def create_app(
    store: Store, watch: RunWatch, rules: KeylessRules, calls: Calls | None = None, *, has_port: bool = True
) -> FastAPI:
    """Without `calls`, every request is answered in this process, whatever it costs.

    Without a port no browser or scraper can come, so neither the pages nor the metrics are imported.
    """
    app = describe_app(has_pages=has_port)
    app.state.calls = calls
    app.state.uploads = Line(store.settings.read_processes, store.settings.max_waiting_calls)
    app.state.settings, app.state.watch = store.settings, watch
    app.state.gate = Gate(Keyring(store), rules)
    # The last one added is the first that a request meets.
    app.add_middleware(Gated, app.state.gate)
    if has_port:
        from foldwise.api.pages.error_pages import ErrorPages
        from foldwise.api.telemetry import Telemetry

        app.state.telemetry = Telemetry(store)
        app.add_middleware(Observed, app.state.telemetry.count_request)
        app.add_middleware(ErrorPages)
    else:
        app.add_middleware(Observed, lambda *_: None)
    add_front(app, store.settings)
    return app
