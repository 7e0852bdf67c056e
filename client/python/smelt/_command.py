"""Runs the `smelt` command, and turns its failures into exceptions."""

import errno
import json
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import errors
from ._native import find_command
from ._records import read_diagnostics

if TYPE_CHECKING:
    from ._job import Job

Report = dict[str, Any]

_ERRORS: dict[str, type[errors.Error]] = {
    "rejected": errors.RejectedError,
    "usage": errors.UsageError,
    "not_found": errors.NotFoundError,
    "unavailable": errors.UnavailableError,
    "cancelled": errors.CancelledError,
    "internal": errors.InternalError,
}
_CANCELLING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_CANCEL = 5


def _cancel(process: subprocess.Popen[bytes]) -> None:
    """On SIGTERM the command withdraws its job and removes what it was writing."""
    try:
        process.terminate()
        process.wait(_SECONDS_TO_CANCEL)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()


def _execute(arguments: Sequence[str]) -> tuple[int, bytes, str]:
    # Files, not pipes: a process that another thread forks meanwhile would hold a pipe open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        command = [str(find_command()), *arguments]
        try:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=messages)
        except ValueError as error:
            raise errors.UsageError(f"an option or a path cannot be passed on: {error}") from None
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise errors.UsageError("an option is longer than the system allows (128 KiB)") from None
            raise errors.UnavailableError(f"cannot run {command[0]}: {error.strerror}") from None
        try:
            status = process.wait()
        except BaseException:
            _cancel(process)
            raise
        output.seek(0)
        messages.seek(0)
        return status, output.read(), messages.read().decode(errors="replace")


def attempt(command: str, flags: Sequence[str] = (), *operands: str) -> tuple[bool, Report, str]:
    """Returns whether the command succeeded, its report and its standard error."""
    status, output, messages = _execute([*command.split(), "--json", *flags, "--", *operands])
    if -status in _CANCELLING:
        raise errors.CancelledError(f"cancelled by {signal.Signals(-status).name}")
    try:
        report = json.loads(output)
    except ValueError:
        kind = errors.UnavailableError if status == 3 else errors.InternalError
        raise kind(f"smelt {command} ended with status {status}: {messages.strip()}") from None
    # In a process that ignores SIGCHLD, every exit status reads as 0.
    return status == 0 and report.get("status") not in _ERRORS, report, messages


def failure(report: Report, job: "Job | None" = None) -> errors.Error:
    diagnostics = read_diagnostics(report)
    message = "\n".join(str(diagnostic) for diagnostic in diagnostics if diagnostic.severity == "error")
    return _ERRORS.get(report.get("status", ""), errors.InternalError)(message, diagnostics, job)


def call(command: str, flags: Sequence[str] = (), *operands: str) -> Report:
    succeeded, report, _ = attempt(command, flags, *operands)
    if not succeeded:
        raise failure(report)
    return report
