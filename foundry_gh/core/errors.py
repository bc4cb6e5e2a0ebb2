"""Failures that a person can act on. Any other exception is a bug and keeps its traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class FoundryError(Exception):
    """Its message is one line: what happened, to what, and what to do next."""

    exit_code = 1


class Unreachable(FoundryError):
    """GitHub or a git remote gave no usable answer. Nothing follows from it, and a later pass asks again."""

    exit_code = 3


class ActionFailed(Unreachable):
    """An action got no usable answer. Its task has counted that, and tries again after a pause."""


class Broken(FoundryError):
    """The settings, the registry or the disk is unusable, so the event log cannot be relied on to tell of it."""


class Refused(FoundryError):
    """The request was understood and turned down, by GitHub or by Foundry's own gates."""

    exit_code = 4


class NoSuchRepo(FoundryError):
    """The repo is deleted, or hidden from the token. Asking again does not help."""


class NoSuchTask(FoundryError):
    """Apart from other errors because the gate asks about every PR, Foundry's or not."""

    exit_code = 5


def no_room(place: object, cause: object) -> FoundryError:
    return Broken(f"Cannot write to {place} ({cause}). Make room on its disk, or check that it is writable.")


@contextmanager
def disk_errors() -> Iterator[None]:
    """A full disk can stop any write, so it is explained where work begins and not at each of them."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS) or "usable temporary" in str(error):
            raise no_room(error.filename or "a file", error.strerror) from None
        raise
