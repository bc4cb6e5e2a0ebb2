"""The steps in which GitHub shows what is not so, or shows it late."""

from tests.simulation.steps import STEPS, pick, step


@step("quirks")
def not_found_once(h, n):
    h.luck.due["not found"] = n % 4


@step("quirks", on="pull")
def dirty_lingers(h, pull, n):
    h.lag_left = n % 3
    h.github.shown_dirty.add(pull.number)


@step("quirks", on="pull")
def unknown_until_asked(h, pull, n):
    h.github.unasked.add(pull.number)


@step("quirks", on="pull")
def a_code_owner_is_needed(h, pull, n):
    h.lag_left = n % 3
    h.github.unapproved.add(pull.number)


@step("quirks")
def the_owner_drafts_a_review(h, n):
    h.github.drafting = not h.github.drafting


@step("quirks")
def label_event_comes_late(h, n):
    before = set(h.github.issues)
    STEPS["open_issue"](h, n)
    for number in set(h.github.issues) - before:
        h.github.label_shown_at[number] = h.luck.now + 30


@step("quirks", on="issue")
def link_or_unlink(h, issue, n):
    links, depends = h.github.links[issue.number], h.truth.depends[issue.number]
    other = pick(list(h.github.issues), n)
    if links:
        if f"#{(removed := links.pop())}" not in issue.body:
            depends.discard(removed)
    elif other != issue.number:
        links.append(other)
        depends.add(other)
