"""The error that is the user's to mend."""


class UserError(Exception):
    """A mistake in a file, option or setting. The command line prints it as one line and exits with status 2."""
