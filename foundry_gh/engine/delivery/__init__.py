"""Telling people what has happened, from the event log."""
