# Written by `foundry ci install`, which replaces any edits.
# flake8: noqa
# fmt: off
"""Sizes past which Foundry refuses, or cuts, instead of grinding on."""

SPEC_CHARACTERS = 200_000
SETTINGS_BYTES = 256 * 1024
PLAN_BYTES = 4 * 1024 * 1024
PLAN_TASKS = 5000
YAML_NESTING = 20
DIFF_BYTES = 50 * 1024 * 1024
"""A larger change is neither scanned nor reviewed."""
CHANGED_FILES = 3000
"""A commit of more files is pushed only once a person approves. GitHub lists no more of a PR's files than this."""
SHOWN_DIFF_CHARACTERS = 100_000
SHOWN_DIFF_FILES = 300
"""Further files are listed without their lines."""
FILE_BYTES = 10 * 1024 * 1024
"""A larger file is pushed only once a person approves."""
CI_LOG_BYTES = 200 * 1024 * 1024
"""Of a longer job log, only this much is searched for the failure."""
BLOB_BYTES = 200 * 1024 * 1024
"""The most that goes to or from a worker in one piece of work."""
RUNS_ON_WORKERS = 1000
TRANSCRIPT_BYTES = 50 * 1024 * 1024
AGENT_LOG_BYTES = 1024 * 1024
GITHUB_BODY_CHARACTERS = 60_000
COMMAND_OUTPUT_BYTES = 5 * 1024 * 1024
"""Of what a `setup` or `verify` command prints, this much of the end is kept."""
