"""The `foldwise` command. Its commands import what they need, so that `--help` is quick."""

import gc
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from foldwise import __version__
from foldwise.cli import browsing, deleting, judging, keys, monitoring, slicing, tables, training
from foldwise.cli.command import with_groups
from foldwise.cli.head_start import start_forkserver
from foldwise.cli.systems import refuse_windows
from foldwise.processes.deferring import skip_httpx_command
from foldwise.processes.lifetime import one_command

_SERVICE = "Run a service"
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Fit models": (training.cv, training.bootstrap, training.tune, training.select, training.diagnose, training.fit),
    "Judge predictions": (judging.score, judging.compare, judging.gate, slicing.slices, judging.sample_size),
    "Watch a model": (monitoring.drift,),
    "Tables and results": (
        tables.upload,
        tables.partition,
        tables.predict,
        browsing.runs,
        browsing.report,
        deleting.delete,
    ),
}


class _Commands(typer.Typer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Typer would build the options of every command before it ran one."""
        named = [
            c for c in self.registered_commands if [c.name or getattr(c.callback, "__name__", "")] == sys.argv[1:2]
        ]
        if named and not args:
            self.registered_commands, self.registered_groups = named, []
        return super().__call__(*args, **kwargs)


app = _Commands(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    epilog="Try `foldwise cv iris --target Species --model tree`, and then `foldwise report`.",
)
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(with_groups(_command))
app.command("evaluate", rich_help_panel="Judge predictions", help="The same as `score`.")(with_groups(judging.score))
app.add_typer(monitoring.app, name="monitor", rich_help_panel="Watch a model")
app.add_typer(keys.app, name="keys", rich_help_panel=_SERVICE)

_WORKERS_HELP = "Task processes, which all runs share. By default, one a core."


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@contextmanager
def _being_brief() -> Iterator[None]:
    skip_httpx_command()
    # Nearly all that a command allocates is modules and schemas, among which the collector would find nothing.
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        with one_command():
            yield
    finally:
        gc.set_threshold(*thresholds)


@app.callback()
def main(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """How good is this model, how sure are we, and is it better than that one?"""
    if context.invoked_subcommand not in ("serve", "worker", "openapi"):
        context.with_resource(_being_brief())


@app.command(rich_help_panel=_SERVICE)
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int | None, typer.Option(min=0, help=f"{_WORKERS_HELP} 0 runs the API alone.")] = None,
    allow_unauthenticated: Annotated[
        bool, typer.Option("--allow-unauthenticated", help="Serve other machines though no API key has been made.")
    ] = False,
) -> None:
    """Migrate the database, then run the API and a worker."""
    refuse_windows()
    if workers != 0:
        start_forkserver()
    from foldwise.cli.serving import run_service

    run_service(host, port, workers, allow_unauthenticated)


@app.command(rich_help_panel=_SERVICE)
def worker(workers: Annotated[int | None, typer.Option(min=1, help=_WORKERS_HELP)] = None) -> None:
    """Migrate the database, then run a worker alone."""
    refuse_windows()
    start_forkserver()
    from foldwise.cli.serving import run_worker

    run_worker(workers)


@app.command(rich_help_panel=_SERVICE)
def openapi() -> None:
    """Print the OpenAPI document."""
    from foldwise.api.app import describe_app

    typer.echo(json.dumps(describe_app().openapi(), indent=2))
