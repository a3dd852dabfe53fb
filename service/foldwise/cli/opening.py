"""Reads the settings and opens the store, or says in one line why not."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

import structlog
import typer
from pydantic import ValidationError

from foldwise.errors import FoldwiseError, StartupError
from foldwise.logs import configure_logs
from foldwise.settings import Settings
from foldwise.store.store import Store
from foldwise.wording import suggest

_OF_CLIENTS = ("server", "key")

log = structlog.get_logger()


@contextmanager
def opened_store() -> Iterator[Store]:
    configure_logs()
    try:
        with closing(Store.open(read_settings())) as store:
            yield store
    except (StartupError, FoldwiseError) as error:
        typer.echo(f"foldwise: {error}", err=True)
        raise typer.Exit(1) from None


def read_settings() -> Settings:
    known = [f"FOLDWISE_{field.upper()}" for field in (*Settings.model_fields, *_OF_CLIENTS)]
    for name in os.environ:
        if name.startswith("FOLDWISE_") and name not in known:
            log.warning(f"{name} is not a setting, and is ignored. {suggest(name, known)}")
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FOLDWISE_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise StartupError(" ".join(faults)) from None
