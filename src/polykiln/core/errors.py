"""The one error that users are meant to see."""


class PolykilnError(Exception):
    """Bad input or usage. The message is one line: the file, the cause and the way out."""
