"""A progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from foldwise.cli.terminal import inert


@contextmanager
def busy(doing: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function that takes what is being done now, how much of it is done, and of how much."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(doing, total=None)
        yield lambda now, done, total: progress.update(
            task, description=inert(now), completed=done, total=total or None
        )
