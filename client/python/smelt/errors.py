"""One exception for each status that the command reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ._records import Diagnostic

if TYPE_CHECKING:
    from ._job import Job


class Error(Exception):
    """The message holds the errors, and `diagnostics` the warnings and remarks too."""

    def __init__(
        self, message: str, diagnostics: Sequence[Diagnostic] = (), job: "Job | None" = None
    ) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        #: The failed job, which has its IR up to the failure. None if the daemon never took one.
        self.job = job


class RejectedError(Error):
    """The model or the pipeline is at fault."""


class UsageError(Error, ValueError):
    """A wrong option, setting or path."""


class NotFoundError(Error, LookupError):
    """There is no such job, pass or node."""


class UnavailableError(Error):
    """A retry might mend it: no daemon, a deadline, memory, a full disk."""


class CancelledError(Error):
    """A signal ended the command."""


class InternalError(Error):
    """A fault of smelt's own."""


class CompileWarning(UserWarning):
    """A warning about a model that did compile."""
