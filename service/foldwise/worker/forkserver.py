"""Starts the process from which task processes are forked. This module is light, so that it can run first of all."""

from multiprocessing import forkserver

from foldwise.processes.starting import passing_on


def start_early() -> None:
    """It then does its imports while this process does its own."""
    with passing_on():
        forkserver.ensure_running()
