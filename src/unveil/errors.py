"""The errors that users can put right. Each message is one line: the cause, then the remedy."""


class UnveilError(Exception):
    """A file, a model or the installation is at fault."""


class UsageError(UnveilError, ValueError):
    """The settings are wrong, so no work was started."""


class Cancelled(Exception):
    """The caller asked for the job to stop."""
