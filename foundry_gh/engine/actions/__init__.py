"""Carrying out what the rules decide: `git` moves commits, and `github` writes to the API."""
