"""Foundry turns labelled GitHub issues into reviewed pull requests."""

__version__ = "0.1.0"
