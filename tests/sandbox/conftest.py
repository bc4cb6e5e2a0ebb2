import sys

# Left out, not skipped, since a skip fails in CI.
collect_ignore = ["test_on_linux.py" if sys.platform == "darwin" else "test_on_macos.py"]
