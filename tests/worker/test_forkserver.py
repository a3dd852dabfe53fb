"""A worker may be killed at any step of asking for a task process."""

import subprocess
import sys

import pytest

ASK = """
import os, socket
from multiprocessing import forkserver as server
from foldwise.worker import forkserver
forkserver.start_early()
{}
"""
STEPS = {
    "connected": """
with socket.socket(socket.AF_UNIX) as client:
    client.connect(server._forkserver._forkserver_address)
os.waitpid(server._forkserver._forkserver_pid, 0)
""",
    "forked": """
status, data = server.connect_to_new_process([])
os.close(data)
server.read_signed(status), server.read_signed(status)
""",
}


@pytest.mark.parametrize("step", STEPS)
def test_a_request_that_breaks_off_leaves_no_traceback(step):
    ended = subprocess.run([sys.executable, "-c", ASK.format(STEPS[step])], capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")
