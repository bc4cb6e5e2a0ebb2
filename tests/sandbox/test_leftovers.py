"""Root may delete anything, so this shows most under `make test-unprivileged`."""

from foundry_gh.workspace.files import delete


def test_folders_that_a_run_left_closed_are_deleted_and_links_are_not_followed(tmp_path):
    left, outside = tmp_path / "left", tmp_path / "outside"
    (left / "read-only/closed/inner").mkdir(parents=True)
    outside.mkdir(mode=0o500)
    (left / "read-only/link").symlink_to(outside)
    (left / "read-only/closed").chmod(0)
    (left / "read-only").chmod(0o500)

    delete(left)

    assert not left.exists() and outside.stat().st_mode & 0o777 == 0o500
