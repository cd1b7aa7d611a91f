"""Every failure that a user can cause, each with its exit status."""


class LedgerError(Exception):
    """Shown as its message alone, never as a traceback."""

    exit_status = 2


class BadInput(LedgerError):
    """A file, name or option cannot be used."""


class CheckFailed(LedgerError):
    """A record is not what it claims to be."""

    exit_status = 1


class Refused(LedgerError):
    """The protocol forbids this step."""

    exit_status = 3
