"""When `serve` goes ahead with an address that is not loopback. The server is left out, so nothing is bound."""

import gc
import signal
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from foldwise.cli import app

SERVE = ["serve", "--host", "192.0.2.1", "--workers", "0"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDWISE_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("FOLDWISE_ALLOWED_HOSTS", "api, Foldwise.example")
    # These would outlast the command, and change the tests' own process.
    monkeypatch.setattr(signal, "signal", Mock())
    monkeypatch.setattr(gc, "freeze", Mock())
    monkeypatch.setattr("foldwise.cli.opening.configure_logs", Mock())
    monkeypatch.setattr("foldwise.api.server.Server", stand_in := Mock())
    return stand_in


def test_it_is_refused_until_there_is_a_key(server):
    refused = CliRunner().invoke(app, SERVE)
    assert (refused.exit_code, server.called) == (1, False)
    assert "foldwise keys create" in refused.stderr
    assert "--allow-unauthenticated" in refused.stderr
    CliRunner().invoke(app, ["keys", "create", "--project", "a"])
    assert (CliRunner().invoke(app, SERVE).exit_code, server.return_value.run.call_count) == (0, 1)


def test_the_flag_allows_it_with_a_warning(server):
    allowed = CliRunner().invoke(app, [*SERVE, "--allow-unauthenticated"])
    assert (allowed.exit_code, "could read and delete everything" in allowed.output) == (0, True)
    _, host, _, rules, _ = server.call_args.args
    assert (host, rules.from_anywhere, rules.names) == ("192.0.2.1", True, ("api", "foldwise.example"))
