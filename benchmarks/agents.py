"""What Foundry adds round an agent, in a small repo and one of 50,000 files."""

import shlex
import shutil
import subprocess
import sys
import time
from statistics import median

import psutil

from benchmarks.world import CI, typical, world
from tests.harness.agent import BUILD, REVIEW, report, until, write

ROUNDS = 3
FILES = 50_000
BARE_CLIENT = """
import asyncio, sys
import acp

class Client:
    async def session_update(self, *_, **__): pass

async def main():
    agent = await asyncio.create_subprocess_exec(*sys.argv[1:], stdin=-1, stdout=-1)
    link = acp.connect_to_agent(Client(), agent.stdin, agent.stdout)
    await link.initialize(protocol_version=acp.PROTOCOL_VERSION)
    session = await link.new_session(cwd=".", mcp_servers=[])
    await link.prompt(session_id=session.session_id, prompt=[acp.schema.TextContentBlock(type="text", text="Bare")])
    agent.stdin.close()
    await agent.wait()

asyncio.run(main())
"""


def _until_heard(here, words, command):
    """From the command's start to the agent having the words."""
    before, began = len(here.agent.heard(words)), time.perf_counter()
    process = command()
    until(lambda: len(here.agent.heard(words)) > before)
    seconds = time.perf_counter() - began
    assert process.wait() == 0
    return seconds


def _bare(here):
    command = [sys.executable, "-c", BARE_CLIENT, *shlex.split(here.agent.command("codex"))]
    return _until_heard(here, "Bare", lambda: subprocess.Popen(command, cwd=here.folder))


def _fill(repo, files):
    entries = (f"M 644 inline src/part{n // 100}/file{n}.py\ndata <<END\nVALUE = {n}\nEND\n" for n in range(files))
    commit = (
        "commit refs/heads/main\ncommitter Maria <maria@example.com> 0 +0000\ndata 4\nFill\nfrom refs/heads/main^0\n"
    )
    repo.git("fast-import", "--quiet", stdin=commit + "".join(entries))


def _one_task(here, repo):
    """Seconds to the first prompt, for a steer, and from the agent's last word to the PR."""
    issue, quiet = repo.open_issue("Add tax", labelled_by=""), {"stdout": subprocess.DEVNULL}
    with here.agent.pausing(BUILD, write("tax.py")) as arrived:
        first = _until_heard(here, BUILD, lambda: here.start("spawn", repo.name, issue.number, **quiet))
        arrived()
        steer = _until_heard(here, "Round up.", lambda: here.start("steer", issue.url, "Round up.", **quiet))
        time.sleep(1)
    until(lambda: issue.pulls, 120)
    released = max(path.stat().st_mtime for path in here.agent.folder.glob("released-*"))
    here.settle()
    return first, steer, issue.pulls[0].created_at - released


def _checkout(here, repo):
    """Git's own time to write the files, which any client that gives an agent a worktree would pay."""
    folder, began = here.folder / "plain", time.perf_counter()
    repo.git("worktree", "add", "--detach", str(folder))
    seconds = time.perf_counter() - began
    shutil.rmtree(folder)
    repo.git("worktree", "prune")
    return seconds


def _three_reviewers():
    """Seconds from the start of the first local review to the last one's prompt, and for one checkout."""
    with world() as here:
        repo = here.add_repo(CI)
        _fill(repo, FILES)
        here.run("spawn", repo.name, "Add tax")
        until(lambda: len(here.agent.heard(REVIEW)) >= 3, 600)
        prompted = time.time()
        here.settle()
        registry = here.engine().registry
        began = min(run.started_at for run in registry.runs(registry.tasks()[0].id) if run.request.reviewer)
        return prompted - began, typical(lambda: _checkout(here, repo), 3)


def _peak_memory(here, repo):
    chatter = [{"say": "word " * 200_000 + "\n"}] * 20 + [{"run": "yes | head -c 200000000"}]
    here.agent.on("Talk a lot", *chatter, write("talk.py"), report())
    here.run("spawn", repo.name, "Talk a lot")
    registry, peak = here.engine().registry, 0
    runner = psutil.Process(until(lambda: registry.live_runs()[0].runner).pid)
    while registry.live_runs():
        peak = max(peak, runner.memory_info().rss)
        time.sleep(0.02)
    here.settle()
    return peak / 1e6


def measure():
    with world() as here:
        bare = typical(lambda: _bare(here))
        yield "a bare ACP client's first prompt", f"{bare:.2f} s", None
        small, large = here.add_repo(), here.add_repo()
        _fill(large, FILES)
        for name, repo in (("small repo", small), ("50,000 files", large)):
            _one_task(here, repo)  # Makes the clone.
            first, steer, opened = map(median, zip(*(_one_task(here, repo) for _ in range(ROUNDS)), strict=True))
            checkout = typical(lambda repo=repo: _checkout(here, repo), 3)
            added = first - bare
            figure = f"{added:.2f} s of {first:.2f} s"
            yield f"{name}: added between spawn and the first prompt (2 s)", figure, added <= 2
            yield f"{name}: the same, less git's own checkout of {checkout:.2f} s", f"{added - checkout:.2f} s", None
            yield f"{name}: a steer reaches the agent (1 s)", f"{steer:.2f} s", steer <= 1
            yield f"{name}: last word to PR, scan and push included (2 s)", f"{opened:.2f} s", opened <= 2
        megabytes = _peak_memory(here, small)
        yield "memory for an agent that prints 220 MB (100 MB)", f"{megabytes:.0f} MB", megabytes <= 100
    seconds, checkout = _three_reviewers()
    figure = f"{seconds:.1f} s, against {checkout:.1f} s"
    yield "50,000 files: three reviewers reach their prompts (twice one checkout)", figure, seconds <= 2 * checkout
