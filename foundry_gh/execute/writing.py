"""A build or a fix: the worktree, the agent's turns, the repo's own checks, and one commit."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from foundry_gh.core.files.change import Commit
from foundry_gh.core.files.risk import has_interface
from foundry_gh.core.review.problems import merged
from foundry_gh.core.run import DiffSize, Outcome, Purpose, RunResult, Screenshots
from foundry_gh.core.run_spec import RunSpec
from foundry_gh.execute import acceptance
from foundry_gh.execute.agent import RunAgent
from foundry_gh.execute.base_check import BaseCheck
from foundry_gh.execute.checks import Checks
from foundry_gh.execute.context import RunAborted, RunContext
from foundry_gh.execute.rehearsal import rehearsing_beside
from foundry_gh.execute.report import Report, pull_request_template, read_report, subject, with_template
from foundry_gh.execute.salvage import mark_beginning
from foundry_gh.execute.step import Step
from foundry_gh.execute.warnings import Warnings
from foundry_gh.prompts import Prompt, compose
from foundry_gh.workspace import unpushed
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.worktree import SCREENSHOTS, Worktree

_REPAIRS = 3
_ROUNDS_IN_PROMPT = 8


def write(context: RunContext, tree: Worktree) -> RunResult:
    spec = context.spec
    clone = context.clone
    clone.check_signing(spec.signed_commits)
    branch, base, default = context.fetch()
    start = branch or base
    base_check = BaseCheck(context)
    base_check.before_setup()
    tree.prepare(spec.branch, start, carry=spec.carry, merge=base if spec.request.merge_base else "")
    if spec.brief.unpushed_source:
        unpushed.restore(tree, spec.brief.unpushed_source, stale=spec.remote)
    context.note(f"The worktree is ready, at {start[:7]}.")
    checks = Checks(context, tree, start)
    # Whether `setup` meets nothing that an agent wrote. Even a plan's branch holds such work.
    agents_work = spec.carry or spec.request.merge_base or spec.brief.unpushed_source
    trusted = start == default and context.is_fresh and not agents_work
    with unpushed.running_tools(tree):
        setup_failure = _set_up(context, checks, trusted=trusted)
    base_check.after_setup(setup_failure or checks.missing_program(), on_base=not (branch or spec.carry))

    agent = RunAgent(context, default, spec.session)
    template = pull_request_template(clone, default) if spec.request.purpose is Purpose.BUILD else ""

    # The task may be the one that brings the repo its first such file.
    interface = has_interface([*clone.files(start), *re.findall(r"\.\w+", spec.spec)])

    def prompt(check_failure: str, guide: str, told: Sequence[str], warning: str = "") -> Prompt:
        # Limits and outages say nothing about the work, and a night of them would crowd out the rounds that do.
        rounds = [past for past in spec.history if not (past.result.outcome.blameless or past.result.message)]
        last = rounds[-1].result if rounds else None
        spoke_last = bool(spec.history and spec.history[-1].result.message)
        return compose(
            "write",
            told,
            problems=merged(spec.request.findings),
            spec=replace(spec, instructions=(*spec.instructions, *agent.steers)),
            guide=guide,
            template=template,
            rounds=rounds[-_ROUNDS_IN_PROMPT:],
            failed=last if last and not last.completed and not spoke_last else None,
            commits=_new_outside_commits(context, base, start),
            conflicts=sorted({*tree.unresolved(), *tree.unmarked()}),
            setup_failure=setup_failure.for_agent if setup_failure else "",
            check_failure=check_failure,
            warning=warning,
            screenshots=SCREENSHOTS if interface else "",
            network_closed=context.settings.network_closed,
        )

    beginning = mark_beginning(context.settings, spec.id, start, on_remote=branch is not None)
    warnings = Warnings(tree, spec, context.network.blocked)
    report = Report()
    failure = ""
    for repairs in range(1 + _REPAIRS):
        report = read_report(_turn(agent, tree, partial(prompt, failure)), spec, report)
        report = _after_warnings(context, agent, tree, warnings, partial(prompt, ""), report)
        # A message may come with work that is half done, which no check can pass.
        if spoken := _ending_with_a_message(context, tree, checks, report, beginning):
            return spoken
        if failure := tree.left_out():
            context.note(failure)
            continue
        title = subject(report.title, spec, context.secrets)
        test_command = report.test_command or " && ".join(spec.policy.verify)
        with unpushed.running_tools(tree):
            if spec.request.stage:
                failure = checks.see_tests_fail(test_command)
                message = title
            else:
                failure, message = checks.run(title)
        if not failure:
            break
        if not checks.failed or checks.failed.kind == "hook":  # A command's output is in the transcript already.
            context.note(failure)
        base_check.after_failed_check(checks.failed, last_try=repairs == _REPAIRS)
    else:
        raise RunAborted(Outcome.CHECKS_FAILED, failure)

    commit = tree.commit(message, finished=True, files_of=checks.checked) if message else ""
    if commit:
        clone.keep(f"runs/{spec.id}", commit)
        context.note(f"Committed {commit[:7]}: {title}")
    screenshots = keep_screenshots(clone, spec, tree.take_screenshots())
    # Answers to findings are posted as such, and a build that finds its work on the branch goes on to its PR.
    explains = not (commit or screenshots or report.answers) and spec.request.purpose is Purpose.FIX
    return replace(
        beginning,
        message=report.message if explains else "",
        outcome=Outcome.DONE if commit else Outcome.NO_CHANGE,
        commit=commit,
        title=title,
        summary=with_template(report.summary, template) if commit else report.summary,
        answers=report.answers,
        pr_title=report.pr_title,
        pr_description=report.pr_description,
        decisions=report.decisions,
        proposals=report.proposals,
        tests=acceptance.lock(clone, commit, test_command) if spec.request.stage else None,
        test_edits=acceptance.edits_to_tests(clone, spec.brief.tests, commit),
        unpushed_source=unpushed.keep(tree, commit or start),
        screenshots=screenshots,
        size=_size(clone, commit) if commit and spec.request.entry else DiffSize(),
    )


def _size(clone: Clone, commit: str) -> DiffSize:
    rows = [
        row.split("\t") for row in clone.git("diff-tree", "-r", "-M", "--numstat", f"{commit}^", commit).splitlines()
    ]
    lines = [row for row in rows if row[0].isdecimal()]  # A binary file has none.
    return DiffSize(len(rows), sum(int(row[0]) for row in lines), sum(int(row[1]) for row in lines))


def _after_warnings(
    context: RunContext,
    agent: RunAgent,
    tree: Worktree,
    warnings: Warnings,
    prompt: Callable[..., Prompt],
    report: Report,
) -> Report:
    """Give the agent a turn for each new warning about what would be committed. A message commits nothing."""
    for warning in () if report.outcome else warnings.new():
        context.note(warning)
        report = read_report(_turn(agent, tree, partial(prompt, warning=warning)), context.spec, report)
    return report


def _ending_with_a_message(
    context: RunContext, tree: Worktree, checks: Checks, report: Report, beginning: RunResult
) -> RunResult | None:
    """The result of a run that leaves the next move to a person, if this is one. Its edits are kept, unpublished."""
    if not report.outcome and (beginning.on_remote or not report.message or tree.left_out()):
        return None
    untouched = checks.nothing_is_edited()
    outcome = report.outcome or (Outcome.NO_CHANGE if untouched else None)
    if not outcome or not report.message:
        return None
    if outcome is Outcome.ANSWERED and untouched and context.spec.request.purpose is Purpose.FIX:
        outcome = Outcome.NO_CHANGE  # An answer that leaves a PR as it was holds nothing up.
    commit = "" if untouched else tree.snapshot()
    if commit:
        context.clone.keep(f"runs/{context.spec.id}", commit)
    return replace(
        beginning,
        outcome=outcome,
        commit=commit,
        summary=report.summary,
        message=report.message,
        pr_title=report.pr_title,
        pr_description=report.pr_description,
        answers=report.answers,
        proposals=report.proposals,
        unpushed_source=unpushed.keep(tree, commit or beginning.start),
    )


def _set_up(context: RunContext, checks: Checks, *, trusted: bool) -> Step | None:
    """Run `setup`. Only a trusted one adds to the repo's hosts and fills its cache."""
    if trusted:
        with context.hosts.learning():
            return checks.set_up(trusted=True)
    if not ((failure := checks.set_up()) and failure.blocked):
        return failure
    # This machine may never have run the default branch's setup, or not since that changed.
    context.note("Finding the hosts that `setup` needs on the default branch.")
    with rehearsing_beside(context, context.hosts.default) as rehearsal:
        list(rehearsal.set_up(context.spec.policy.setup))
    context.network.blocked.clear()
    return checks.set_up()


def _turn(agent: RunAgent, tree: Worktree, write_prompt: Callable[..., Prompt]) -> str:
    with tree.agents_git() as git_dir:
        reply = agent.turn(write_prompt, [git_dir])
    tree.make_readable()
    return reply


def _new_outside_commits(context: RunContext, base: str, start: str) -> list[Commit]:
    """List the branch's commits that no run made, and that were not there when a run last finished."""
    results = [past.result for past in context.spec.history]
    starts = [result.start for result in results if result.outcome in (Outcome.DONE, Outcome.NO_CHANGE)]
    known = {
        commit.sha for last_start in starts[-1:] if last_start for commit in context.clone.commits(base, last_start)
    }
    known |= {result.commit for result in results}
    unknown = [commit for commit in context.clone.commits(base, start) if commit.sha not in known]
    return [commit for commit in unknown[-50:] if len(context.clone.parents(commit.sha)) == 1]


def keep_screenshots(clone: Clone, spec: RunSpec, images: dict[str, bytes]) -> Screenshots | None:
    if not images:
        return None
    commit = clone.commit_files(None, images, f"Screenshots for {spec.task_id}")
    clone.keep(f"screenshots/{spec.id}", commit)
    return Screenshots(commit, tuple(images))
