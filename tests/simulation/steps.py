"""All that can happen in a history. Each step takes a number, which picks whom it befalls and how."""

from collections import defaultdict

from foundry_gh.core.policy import REVIEWERS
from foundry_gh.core.run import Outcome
from foundry_gh.core.snapshot import LABEL, CheckStatus, Edit, Issue, PrState, Review
from foundry_gh.core.verdict import APPROVE, CHANGES, ERROR
from foundry_gh.operations import control, spawn
from tests.simulation.git import BASE, CODE, CONTESTED, DOCS, GUARDED
from tests.simulation.github import MARIA, STRANGER, issue_of
from tests.simulation.truth import FAILURES, SPOKEN

MOST_ISSUES = 3
KINDS = defaultdict(list)
STEPS = {}
_TARGETS = {
    "issue": lambda h: list(h.github.issues.values()),
    "pull": lambda h: h.open_pulls(),
    "task": lambda h: [task for task in h.registry.tasks() if task.state != "merged"],
    "runner": lambda h: h.runners(),
}


def step(kind, on=None):
    """A step that needs a PR or a run first lets the history go on until there is one, if it can."""

    def register(function):
        def take(h, n, *, wait=True):
            for _ in range(2 if on and wait else 0):
                if not _TARGETS[on](h) and any(task.state.open for task in h.registry.tasks()):
                    h.go_on()
            if not on:
                function(h, n)
            elif targets := _TARGETS[on](h):
                function(h, pick(targets, n // 2), n)

        KINDS[kind].append(function.__name__)
        STEPS[function.__name__] = take
        return take

    return register


def pick(choices, n):
    return choices[n % len(choices)]


def _strangers_word(h):
    h.truth.strangers_words.add(word := f"STRANGER{next(h.github.ids)}")
    return word


def _open(h, body, by=MARIA):
    if len(h.github.issues) >= MOST_ISSUES:
        return None
    number = h.github.number()
    fields = {"title": "Add tax", "body": body, "labels": (LABEL,), "labelled": Edit(by, h.luck.tick())}
    h.github.issues[number] = Issue(id=str(number), number=number, url="", open=True, **fields)
    return number


def _edit(h, issue, words, by):
    body = issue.body.partition("\n")[0] + f"\n{words}"
    h.github.change(issue.number, body=body, edits=(*issue.edits, Edit(by, h.luck.tick())))


@step("issues")
def open_issue(h, n):
    _open(h, "Do it.")


@step("issues", on="issue")
def open_dependent_issue(h, issue, n):
    if number := _open(h, f"Depends on #{issue.number}" if n % 2 else "Do it next."):
        h.truth.depends[number].add(issue.number)
        h.github.links[number] += [] if n % 2 else [issue.number]
        # Now and then a cycle.
        h.github.links[issue.number] += [number] if n == 6 else []


@step("issues", on="issue")
def label_again(h, issue, n):
    h.github.change(issue.number, open=True, labels=(LABEL,), labelled=Edit(MARIA, h.luck.tick()))
    h.truth.strangers_words -= set(issue.body.split())
    h.truth.renewals[issue.number] += 1


@step("issues", on="issue")
def edit_issue(h, issue, n):
    h.truth.spoken_to.add(issue.number)
    _edit(h, issue, f"Also do {n}.", MARIA)


@step("issues", on="issue")
def call_off(h, issue, n):
    h.github.change(issue.number, **({"open": False} if n % 2 else {"labels": ()}))


@step("issues", on="pull")
def hold_or_lift(h, pull, n):
    command = "/hold cancel" if pull.number in h.truth.held else "/hold"
    h.github.comments[pull.number].append(h.github.said(MARIA, command))
    h.truth.held ^= {pull.number}


@step("strangers", on="issue")
def stranger_edits(h, issue, n):
    _edit(h, issue, _strangers_word(h), STRANGER)


@step("strangers", on="issue")
def stranger_labels(h, issue, n):
    if n % 2:
        _open(h, _strangers_word(h), STRANGER)
    else:
        h.github.change(issue.number, labels=(LABEL,), labelled=Edit(STRANGER, h.luck.tick()))


@step("strangers", on="pull")
def stranger_speaks(h, pull, n):
    for number in (pull.number, issue_of(pull.branch)):
        h.github.comments[number].append(h.github.said(STRANGER, f"/foundry {_strangers_word(h)}"))
    head = h.github.head(pull)
    pull.reviews.append(Review(h.github.said(STRANGER, _strangers_word(h)), "CHANGES_REQUESTED", head))
    for name in REVIEWERS:
        h.post_verdict(pull, head, name, APPROVE, by=STRANGER)


@step("reviews", on="pull")
def reviewer_objects(h, pull, n):
    if h.github.reviews_in_ci:
        h.post_verdict(pull, h.github.head(pull), pick(REVIEWERS, n), ERROR if n > 9 else CHANGES)
    elif reviewers := [runner for runner in h.runners() if runner.request.reviewer]:
        h.end(pick(reviewers, n), word=ERROR if n > 9 else CHANGES)


@step("reviews", on="pull")
def verdicts_on_an_old_commit(h, pull, n):
    commits = h.git.commits(h.git.tips[BASE], h.github.head(pull))
    for name in REVIEWERS if commits[1:] else ():
        h.post_verdict(pull, pick(commits[:-1], n).sha, name, APPROVE if n % 4 else CHANGES)


@step("reviews", on="pull")
def maintainer_asks(h, pull, n):
    h.github.comments[pull.number].append(h.github.said(MARIA, f"/foundry Rename {n}."))
    h.truth.renewals[issue_of(pull.branch)] += 1


@step("ci", on="pull")
def red_check(h, pull, n):
    h.red.add(head := h.github.head(pull))
    h.report(head, "test", CheckStatus.FAILED)


@step("ci", on="pull")
def flaky_check(h, pull, n):
    statuses = (CheckStatus.FAILED, CheckStatus.CANCELLED, CheckStatus.RUNNING)
    h.report(h.github.head(pull), pick(("test", "lint", "twin", "lint"), n), pick(statuses, n))


@step("ci", on="pull")
def tests_never_start(h, pull, n):
    if not h.github.checks[head := h.github.head(pull)]:
        h.untested.add(head)


@step("ci", on="pull")
def red_preview_or_report(h, pull, n):
    h.github.fail_outside_ci(h.github.head(pull), pick(("preview", "report"), n))


@step("ci", on="pull")
def ci_comes_first(h, pull, n):
    h.finish_ci(h.github.head(pull))


@step("ci")
def break_or_mend_the_base(h, n):
    git, tip = h.git, h.git.tips[BASE]
    if tip in h.red and n % 2:
        git.tips[BASE] = git.graph[tip].parents[0]
        return
    git.tips[BASE] = new = git.commit([tip], [git.edit(CODE)], "maria")
    h.github.pass_all(new)
    if tip not in h.red:
        h.red.add(new)
        h.github.check(new, "test", CheckStatus.FAILED)


@step("pushes", on="pull")
def person_pushes(h, pull, n):
    edit = h.git.edit(pick((CODE, DOCS, CONTESTED), n))
    h.git.tips[pull.branch] = h.git.commit([h.github.head(pull)], [edit], "paul")


@step("pushes", on="pull")
def person_force_pushes(h, pull, n):
    git, head = h.git, h.github.head(pull)
    parent = git.graph[head].parents[0]
    back = n % 2 and git.graph[parent].by not in ("maria", "github")
    git.tips[pull.branch] = new = parent if back else git.commit([parent], [git.edit(CODE)], "paul")
    h.truth.dropped_by_people |= git.edits(head) - git.edits(new)


@step("pushes")
def base_moves(h, n):
    git = h.git
    git.tips[BASE] = git.commit([git.tips[BASE]], [git.edit(pick((CODE, CONTESTED), n))], "maria")
    h.github.pass_all(git.tips[BASE])


@step("pushes", on="pull")
def person_ends_the_pr(h, pull, n):
    if h.github.obstacle(pull) or n % 2:
        pull.state = PrState.CLOSED
    else:
        h.github.merge(pull)


@step("pushes")
def person_reopens_a_pr(h, n):
    newest = {pull.branch: pull for pull in h.github.pulls.values()}
    kept = {task.pr for task in h.registry.tasks()}
    if closed := [pull for pull in newest.values() if pull.state is PrState.CLOSED and pull.number in kept]:
        pick(closed, n).state = PrState.OPEN


@step("pushes")
def default_branch_is_renamed(h, n):
    h.github.rename_default_branch("main")


@step("commands", on="task")
def steer(h, task, n):
    text = f"Steer {next(h.github.ids)}."
    h.truth.renewals[task.issue] += 1
    h.truth.steers[task.id].add(text)
    if not h.command(control.steer, task, text):
        h.truth.steers[task.id].discard(text)


@step("merges", on="task")
def merge(h, task, n):
    for _ in range(n % 3):
        h.go_on()
    h.merge(h.registry.task(task.id))


@step("commands", on="task")
def respawn(h, task, n):
    h.truth.renewals[task.issue] += 1
    h.command(spawn.respawn, task, None, None)


@step("commands", on="task")
def nudge(h, task, n):
    h.command(control.nudge, task)


@step("commands", on="task")
def approve(h, task, n):
    """The person reads the reason, and accepts just what it names."""
    for words, what in (
        ("the PR as it is", "findings"),
        ("go on untested", "untested"),
        ("the red ", "red"),
        ("accept it as", "red"),
    ):
        h.truth.accepted |= {(what, task.head)} if words in task.reason else set()
    h.truth.built |= {task.issue} if "go on without it" in task.reason else set()
    h.truth.spoken_to |= {task.issue} if "approve plan" in task.reason else set()
    h.command(control.approve, task, None, None)


@step("commands", on="task")
def kill_or_halt(h, task, n):
    if h.engine.halted():
        h.truth.halted = False
        h.command(control.resume, None)
    elif n % 3:
        h.command(control.kill, task)
    else:
        h.command(control.halt, None, "")
    h.truth.halted = bool(h.engine.halted())


@step("agents", on="runner")
def agent_fails(h, runner, n):
    h.end(runner, pick(FAILURES, n), edits=n % 3 > 0)


@step("agents", on="runner")
def agent_is_out(h, runner, n):
    h.end(runner, pick((Outcome.USAGE_LIMIT, Outcome.SIGNED_OUT, Outcome.OUTAGE), n), edits=n % 2 > 0)


@step("agents", on="runner")
def agent_finishes(h, runner, n):
    h.end(runner, path=pick((CONTESTED, GUARDED, CODE), n), edits=n < 6)


@step("agents", on="runner")
def agent_speaks(h, runner, n):
    """Half of the time a maintainer replies, once the message is up."""
    if not runner.request.purpose.writes:
        return
    h.end(runner, pick(SPOKEN[:3], n), edits=n % 4 > 1)
    if n % 2:
        h.look()
        maintainer_replies(h, n, wait=False)


@step("issues", on="issue")
def maintainer_replies(h, issue, n):
    h.truth.spoken_to.add(issue.number)
    h.github.comments[issue.number].append(h.github.said(MARIA, f"Use rate {next(h.github.ids)}."))


@step("issues")
def open_issue_to_plan(h, n):
    if number := _open(h, "Do it with care."):
        h.github.change(number, labels=(LABEL, "plan-first"))


@step("issues")
def open_issue_to_race(h, n):
    if number := _open(h, "Do it best."):
        h.github.change(number, labels=(LABEL, "race"))


@step("agents", on="runner")
def agent_edits(h, runner, n):
    if h.begun(runner):
        with h.process():
            h.agents.edit(runner)
        if n % 2:
            h.agents.die(runner)


@step("mishaps")
def crash(h, n):
    h.luck.due["crash"] = 2 * n + int(h.luck.now) % 2


@step("mishaps")
def crash_after_a_write(h, n):
    h.luck.due["crash after a write"] = n % 4


@step("mishaps")
def lose_a_reply(h, n):
    h.luck.due["lost reply"] = n % 4


@step("mishaps")
def github_fails(h, n):
    h.luck.due[pick(("5xx", "partial reply"), n)] = n


@step("mishaps")
def rate_limit(h, n):
    h.luck.limited_until = h.luck.now + 5 * n


@step("mishaps")
def github_lags(h, n):
    h.lag_left = n % 3
    if n < 8:
        h.github.lag()
    else:
        h.github.computing = True


@step("mishaps")
def race(h, n):
    """Between one of GitHub's answers and what Foundry does about it, a person acts or another pass is made."""

    def meanwhile():
        pick((person_pushes, base_moves, red_check, person_ends_the_pr, person_pushes), n)(h, n, wait=False)
        # A pass may wait for a lock or for a run to stop, and here nothing else could go on meanwhile.
        if n % 2 and not (h.wiring.holds_a_lock() or h.agents.beginning):
            h.make_a_pass()

    h.luck.meanwhile, h.luck.due["meanwhile"] = meanwhile, n


@step("time")
def time_passes(h, n):
    h.luck.tick(pick((130, 700, 2000, 8000), n), asleep=n > 9)
    for runner in h.runners():
        if runner.spec and h.luck.awake - runner.began > h.settings.agent_timeout:
            h.end(runner, Outcome.TIMED_OUT)
