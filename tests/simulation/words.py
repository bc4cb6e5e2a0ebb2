"""Steps in which a maintainer writes on GitHub. `Listener` holds the promise that none of it is lost."""

from foundry_gh.core.snapshot import Review
from tests.simulation.github import MARIA, issue_of
from tests.simulation.steps import pick, step


@step("words", on="task")
def maintainer_comments(h, task, n):
    text = pick(("{}", "{}", "/foundry {}"), n).format(word := h.truth.listener.new_word(task.issue))
    h.github.comments[task.pr if task.pr and n % 2 else task.issue].append(h.github.said(MARIA, text))
    h.truth.spoken_to.add(task.issue)
    h.truth.renewals[task.issue] += text != word


@step("words", on="pull")
def maintainer_reviews(h, pull, n):
    said = h.github.said(MARIA, h.truth.listener.new_word(number := issue_of(pull.branch)))
    pull.reviews.append(Review(said, pick(("COMMENTED", "APPROVED"), n), h.github.head(pull)))
    h.truth.spoken_to.add(number)


@step("words", on="task")
def maintainer_commands(h, task, n):
    verb = pick(("merge", "stop", "merge", "retry", "merge", "close"), n)
    for _ in range(2 * (verb == "merge")):
        h.go_on()
    h.github.comments[task.issue].append(comment := h.github.said(MARIA, f"/foundry {verb}"))
    h.truth.listener.commands[comment.id] = task.issue, h.luck.now
    h.truth.renewals[task.issue] += verb == "retry"
    if verb == "merge":
        h.truth.listener.asked_to_merge |= {h.github.head(pull) for pull in h.github.pulls_of(task.issue)}
