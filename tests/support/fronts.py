"""Real nginx and PgBouncer on loopback, each from a folder of its own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.service import free_port, wait_until
from tests.support.shared import ROOT

_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path a; uwsgi_temp_path b; scgi_temp_path c;
    server {{ listen 127.0.0.1:{port}; {locations} }}
}}
"""


def from_the_manual(language):
    (block,) = re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text())
    return block


@contextmanager
def nginx(locations):
    """Yields its port."""
    port = free_port()
    with _running("nginx", ["-p", ".", "-e", "stderr", "-c"], _NGINX.format(port=port, locations=locations), port):
        yield port


@contextmanager
def pgbouncer(database_url, mode):
    """Yields the URL of that database through the pooler, which has few connections so that clients share them."""
    url, port = make_url(database_url), free_port()
    host = url.host or url.query["host"]
    configuration = (
        f"[databases]\n{url.database} = host={host} port={url.port} user={url.username}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = {mode}\ndefault_pool_size = {3 if mode == 'transaction' else 40}\nserver_round_robin = 1\n"
    )
    # It refuses to run as root.
    with _running("pgbouncer", ["-u", "nobody"] if os.geteuid() == 0 else [], configuration, port):
        yield url.set(host="127.0.0.1", port=port, query={}).render_as_string(hide_password=False)


@contextmanager
def _running(name, arguments, configuration, port):
    program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"needs {name}")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        Path(folder).chmod(0o755)
        (Path(folder) / "conf").write_text(configuration)
        process = subprocess.Popen([program, *arguments, f"{folder}/conf"], cwd=folder, stderr=log)
        try:
            wait_until(lambda: process.poll() is not None or _listens(port), f"{name} to start")
            assert process.poll() is None, os.pread(log.fileno(), 10_000, 0)
            yield
        finally:
            process.kill()
            process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
