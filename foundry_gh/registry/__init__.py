"""Tasks, runs, messages and events, in one SQLite file that any number of processes share."""
