"""A PostgreSQL server of the tests' own, from the installed binaries."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.service import free_port


def find_binaries():
    on_path = shutil.which("initdb")
    if on_path:
        return Path(on_path).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in debian), key=lambda folder: float(folder.parent.name), default=None)


def _signal_each(processes, signal):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            signal(process)


class Postgres:
    def __init__(self, binaries):
        self._binaries = binaries
        # Not pytest's temporary folder, which another user cannot enter.
        self._folder = Path(tempfile.mkdtemp(prefix="foldwise-postgres-"))
        self._port = free_port()
        self._numbers = itertools.count()
        self._user = {}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._run("initdb", "-D", "data", "-U", "foldwise", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=200"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-w", "-m", "immediate", "stop")

    @contextmanager
    def frozen(self):
        """All its processes are stopped, while the kernel goes on accepting connections for them."""
        main = psutil.Process(int((self._folder / "data" / "postmaster.pid").read_text().split()[0]))
        main.suspend()
        children = main.children()
        try:
            _signal_each(children, psutil.Process.suspend)
            yield
        finally:
            _signal_each([*children, main], psutil.Process.resume)

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self, options=""):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://foldwise@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._binaries / program, *arguments], cwd=self._folder, capture_output=True, text=True, **self._user
        )
        assert done.returncode == 0, done.stdout + done.stderr
