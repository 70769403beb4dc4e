"""The one exception that is meant for people."""


class InputError(Exception):
    """A file, setting or message is wrong. The text says which, and is shown with no traceback."""
