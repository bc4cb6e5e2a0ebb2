"""Failures that a person can act on. Any other exception is a bug and keeps its traceback."""


class FoundryError(Exception):
    """Its message is one line: what happened, to what, and what to do next."""

    exit_code = 1


class Unreachable(FoundryError):
    """GitHub or a git remote gave no usable answer. Nothing follows from it, and a later pass asks again."""

    exit_code = 3


class Refused(FoundryError):
    """The request was understood and turned down, by GitHub or by Foundry's own gates."""

    exit_code = 4


class NoSuchTask(FoundryError):
    """Apart from other errors because the gate asks about every PR, Foundry's or not."""

    exit_code = 5
