"""The demo starts sixteen whole runs, which is too slow for the default tests."""

import subprocess
import sys


def test_the_demo_merges_three_issues_and_leaves_the_users_home_alone(foundry):
    foundry.env["MAX_CONCURRENT"] = "not even a number"
    demo = subprocess.run([sys.executable, "-m", "foundry_gh", "demo"], env=foundry.env, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert all(words in demo.stdout for words in ("stand-in", "asks for changes.", ": red.", "3 of 3 merged"))
    assert not foundry.home.exists() and not list(foundry.user_home.iterdir()) and not foundry.github.requests
