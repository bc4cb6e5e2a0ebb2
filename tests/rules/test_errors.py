import errno

import pytest

from foundry_gh.core.errors import FoundryError, NoSuchTask, Refused, Unreachable, disk_errors


def test_each_kind_of_error_has_its_own_exit_code():
    assert [kind.exit_code for kind in (FoundryError, Unreachable, Refused, NoSuchTask)] == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("cause", "told"),
    [
        *((OSError(code, "Full", "a.db"), "a.db (Full)") for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
        (OSError(errno.EROFS, "Read-only"), "a file (Read-only)"),
        (OSError(errno.ENOENT, "No usable temporary directory"), "a file (No usable temporary directory)"),
    ],
)
def test_a_full_disk_is_explained(cause, told):
    with pytest.raises(FoundryError) as error, disk_errors():
        raise cause
    assert str(error.value) == f"Cannot write to {told}. Make room on its disk, or check that it is writable."


def test_any_other_failure_keeps_its_traceback():
    with pytest.raises(PermissionError), disk_errors():
        raise OSError(errno.EACCES, "Denied")
