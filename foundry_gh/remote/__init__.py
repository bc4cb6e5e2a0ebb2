"""Runs on other machines, through Temporal.

On the controller, `launcher` starts the `relay`, which keeps a `run_proxy` for each run. A `worker` keeps a
`worker_run`. The two exchange the types in `wire` through the history of the run's `workflow`.
"""
