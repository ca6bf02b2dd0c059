"""The errors that a user can act on. The command line prints them and exits with status 2."""


class LambnodeError(Exception):
    """Its message names the file or port, the cause and the next step."""


class InputError(LambnodeError):
    """Records, a layout, a model or an option that cannot be used."""


class NodeError(LambnodeError):
    """A port or a node that does not answer as it should."""
