"""Where the log goes: to standard error, as text on a terminal and otherwise as one JSON object a line."""

import logging
import os
import sys
from contextlib import suppress

import structlog
from structlog.typing import Processor


class _Lines:
    """A log that cannot be written, as on a full disk, must not fail the work that it tells of."""

    def write(self, line: str) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = exception = write


class _Forward(logging.Handler):
    """For libraries, uvicorn among them, which use the standard module."""

    def emit(self, record: logging.LogRecord) -> None:
        level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL)
        library = record.name.partition(".")[0]
        structlog.get_logger().log(level, record.getMessage().strip(), source=library, exc_info=record.exc_info)


def configure_logs() -> None:
    chosen = os.environ.get("FOLDWISE_LOG_FORMAT")
    level = logging.getLevelNamesMapping().get(os.environ.get("FOLDWISE_LOG_LEVEL", "").upper(), logging.INFO)
    is_text = chosen == "text" or (chosen != "json" and sys.stderr.isatty())
    # Plain tracebacks in both: the rich ones print local variables, which hold users' data.
    text = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    rendering: list[Processor] = (
        [text] if is_text else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *rendering,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Lines(),
    )
    logging.basicConfig(handlers=[_Forward()], level=logging.WARNING, force=True)
    logging.getLogger("uvicorn").setLevel(logging.INFO)
    logging.captureWarnings(True)
