"""CI: which checks must report, what they say, and what their logs show."""
