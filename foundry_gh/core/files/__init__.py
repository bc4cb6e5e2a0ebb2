"""What can be told from files and diffs: risk, source, dependencies, and how a diff is shown."""
