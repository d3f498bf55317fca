"""The error for a user's mistake, which commands print as one line."""


class InputError(ValueError):
    """A setting, file or action that cannot be used. The message names it and what is allowed."""
