"""A commit's checks as GitHub lists them, with their quirks, read by Foundry's real reader."""

from functools import lru_cache
from types import SimpleNamespace

from foundry_gh.core.snapshot import Check, CheckStatus
from foundry_gh.github.checks import from_rollup

SUPERSEDED = Check("test (${{ matrix.os }})", CheckStatus.CANCELLED, -1, -1, "CI", file="test.yml")
_WORDS = {CheckStatus.PASSED: "SUCCESS", CheckStatus.FAILED: "FAILURE", CheckStatus.CANCELLED: "CANCELLED"}


@lru_cache(maxsize=256)
def as_read(current, replaced):
    """`replaced` are the earlier attempts of jobs, which the rollup lists and Actions does not."""
    superseded = [SUPERSEDED] if any(check.file == SUPERSEDED.file for check in current) else []
    rollup = {"commit": {"oid": ""}, "contexts": {"nodes": list(map(_node, [*superseded, *replaced, *current]))}}
    actions = SimpleNamespace(settled_runs={}, pages=lambda *_: [{"id": check.id} for check in current])
    return from_rollup(actions, "", rollup, "")


def _node(check):
    word = _WORDS.get(check.status)
    if not check.file:
        return {"context": check.name, "state": word, "targetUrl": "", "description": ""}
    workflow = {"name": check.workflow, "resourcePath": f"/actions/workflows/{check.file}"}
    run = {"databaseId": check.run_id, "event": "pull_request", "workflow": workflow}
    return {
        "databaseId": check.id,
        "name": check.name,
        "status": "COMPLETED" if word else "IN_PROGRESS",
        "conclusion": word,
        "title": check.summary,
        "summary": None,
        "detailsUrl": None,
        "startedAt": None,
        "completedAt": None,
        "checkSuite": {"status": "COMPLETED", "workflowRun": run},
    }
