"""Where the service can run."""

import platform

from foldwise.cli.command import fail


def refuse_windows() -> None:
    """Task processes are forked, and stopped by signals. Windows has neither."""
    if platform.system() == "Windows":
        fail(
            "The service needs Linux or macOS. On Windows, run it in WSL or Docker. Other commands can then use it "
            "from Windows, with --server http://localhost:8000."
        )
