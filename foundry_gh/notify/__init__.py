"""Telegram, OpenClaw's hook and Apprise. Each module imports its library, so import one only to use it."""
