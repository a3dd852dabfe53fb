"""A service that cannot start says why, without a traceback."""

import socket

import pytest

from tests.support.service import Process, free_port


def refusal(arguments, settings, **options):
    process = Process(arguments, settings, **options)
    try:
        assert process.popen.wait(120) != 0
    finally:
        process.stop()
    assert "Traceback" not in process.log
    return process.log


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"lease_seconds": "soon", "data_directory": "x"}, ["FOLDWISE_LEASE_SECONDS", "'FOLDWISE_DATA_DIR'?"]),
        ({"data_dir": "notes.txt"}, ["Cannot write", "FOLDWISE_DATA_DIR"]),
        ({"database_url": "mysql://127.0.0.1/x"}, ["must be PostgreSQL or an SQLite file"]),
        ({"database_url": "sqlite:///notes.txt"}, ["not a database", "FOLDWISE_DATABASE_URL"]),
    ],
)
def test_bad_settings(tmp_path, settings, says):
    (tmp_path / "notes.txt").write_text("No database, and no folder.\n" * 10)
    log = refusal(["worker"], settings, cwd=tmp_path)
    assert [phrase for phrase in says if phrase not in log] == []


def test_a_database_that_is_down_does_not_show_its_password(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/x"
        log = refusal(["serve", "--port", free_port()], {"data_dir": tmp_path, "database_url": url})
    assert "Cannot use the database" in log
    assert "hunter2" not in log


def test_a_port_that_is_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        log = refusal(["serve", "--port", taken.getsockname()[1], "--workers", 1], {"data_dir": tmp_path})
    assert "address already in use" in log.lower()
