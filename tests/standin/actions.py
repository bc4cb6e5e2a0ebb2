"""Workflow runs as Actions really keeps them: by file and event, with twins, attempts and reports."""

from dataclasses import dataclass

from foundry_gh.core.ci.checks import GATE_WORKFLOW, REVIEW_WORKFLOWS
from foundry_gh.demo.standin.records import PASSING, DemoCheck

TIMED_OUT = "The job has exceeded the maximum execution time of 20m0s"


def file_of(workflow):
    """The file that a workflow of this name has, unless a test says otherwise."""
    known = {**REVIEW_WORKFLOWS, "gate": GATE_WORKFLOW}
    name = workflow.lower()
    return next((file for word, file in known.items() if word in name), f"{name}.yml" if name else "")


@dataclass(eq=False)
class FakeCheck(DemoCheck):
    """A `log` of None was lost with its runner. A check with a `title` is a report that some job made."""

    twin: int = 0
    """Tells jobs of one name in one run apart."""
    title: str | None = None
    app: int = 0
    """The id of the suite of another app than Actions, if that made it."""
    annotation: str = ""
    replaced: bool = False
    """It belongs to an earlier attempt. The rollup still lists it."""


class Actions:
    """The part of a repo that runs workflows."""

    def check(self, commit, name, result, *, workflow="CI", log="", file="", event="pull_request", twin=0, **more):
        """Finish that job if it is running, or else add a newer attempt of it. `new_run=True` starts another run."""
        checks, file = self.checks.setdefault(commit, []), file or file_of(workflow)
        runs = [] if more.pop("new_run", False) else [c.run_id for c in checks if (c.file, c.event) == (file, event)]
        run_id = more.pop("run_id", 0) or max(runs, default=0) or self.github.register(None)
        for check in checks:
            if (check.run_id, check.name, check.twin) == (run_id, name, twin):
                if check.result in ("queued", "in_progress", "waiting"):
                    vars(check).update(result=result, log=log, updated_at=self.github.now(), **more)
                    return check
                check.replaced = True
        checks.append(check := FakeCheck(self, commit, name, result, workflow, run_id, log, file, event, twin, **more))
        return check

    def newest_checks(self, commit):
        return [check for check in self.checks.get(commit, ()) if not check.replaced]

    def queue_again(self, run_id, *, failed_only):
        jobs = [job for job in self.jobs_of_run(run_id) if not failed_only or job.result not in PASSING]
        queued = []
        for job in jobs:
            job.replaced = True
            # The new attempt expands the matrix that the cancelled one never reached.
            name = job.name.partition(" (${{")[0]
            same = {field: getattr(job, field) for field in ("workflow", "file", "event", "twin", "run_id")}
            queued.append(self.check(job.commit, name, "queued", **same))
        return queued
