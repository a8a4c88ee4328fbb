"""The log, on stderr: text for people, or one JSON object a line. Neither shows a secret."""

import contextlib
import json
import logging
import sys
import threading
import time

from synapsed.commands import output
from synapsed_shared.redaction import keep_secret, redact
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)

_OUR_PACKAGES = ("synapsed", "synapsed_ingest", "synapsed_query", "synapsed_shared")


def start_logging(settings: Settings, role: str) -> None:
    """For a process that serves. It shows our own progress, and only the warnings of libraries."""
    is_json = settings.log_format == "json"
    text = _Text("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    _log_with(_Json(role) if is_json else text, settings)
    # Whatever else would reach stderr by itself.
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: logger.critical("Crashed.", exc_info=error)
    threading.excepthook = lambda e: logger.error("A thread crashed.", exc_info=e.exc_value)
    output.divert_notices(_log_notice if is_json else lambda text: _write(_safe(text)))


def show_log_as_notes(settings: Settings) -> None:
    """For a command that a person is watching."""
    _log_with(_Text("%(message)s"), settings)


def _log_with(formatter: logging.Formatter, settings: Settings) -> None:
    keep_secret(settings)
    handler = _Stderr()
    handler.setFormatter(formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


def _log_notice(text: str) -> None:
    logger.log(logging.ERROR if text.startswith("Error: ") else logging.INFO, "%s", text)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _write(self.format(record))


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _safe(super().format(record))


class _Json(logging.Formatter):
    """A record's ``fields``, given with ``extra=``, become fields of the object."""

    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role

    def format(self, record: logging.LogRecord) -> str:
        details = {"message": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info:
            details["exception"] = self.formatException(record.exc_info)
        second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
        entry = {
            "time": f"{second}.{int(record.msecs):03}Z",
            "level": record.levelname.lower(),
            "process": self._role,
            "pid": record.process,
            "logger": record.name,
            **{name: redact(v) if isinstance(v, str) else v for name, v in details.items()},
        }
        # Not msgspec: this escapes all but ASCII, and so takes a file name that is not Unicode.
        return json.dumps(entry)


def _safe(text: str) -> str:
    return output.printable(redact(text))


def _write(line: str) -> None:
    # A closed terminal or a full disk must not take the service down with it.
    with contextlib.suppress(OSError):
        # In one piece, since several processes share the stream.
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()
