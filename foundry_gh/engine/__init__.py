"""The loop, and the operations that every way in calls."""
