"""An issue on which a crowd has commented."""

from foundry_gh.core.trust import by_maintainer
from foundry_gh.github import reads
from foundry_gh.github.client import Client


def crowd(issue, size):
    for _ in range(size):
        issue.comment("+1", by=f"bystander{len(issue.comments)}")


def read(github, shop, known=None):
    """Read as a new process does. Returns the issue, its maintainers' words and the number of requests."""
    client, before = Client(github.url, github.token), len(github.requests)
    client.known_comments = {known.id: known.comments} if known else {}
    issue = reads.issue(client, shop.name, 1)
    return issue, [each.body for each in issue.comments if by_maintainer(each)], len(github.requests) - before


def test_a_crowd_is_paged_through_once_and_no_maintainer_is_missed(github, shop):
    issue = shop.open_issue("Add tax")
    _, _, alone = read(github, shop)
    crowd(issue, 150)
    edited, deleted = issue.comment("Use 19%.", by="maria"), issue.comment("Round up.", by="maria")
    crowd(issue, 150)
    seen, said, requests = read(github, shop)
    assert said == ["Use 19%.", "Round up."] and requests <= alone + 4

    edited.body = "Use 7%."
    issue.comments.remove(deleted)
    del github.records[deleted.id]
    issue.comment("And tips.", by="maria")
    seen, said, requests = read(github, shop, seen)
    assert said == ["Use 7%.", "And tips."] and len(seen.comments) == 302 and requests == alone + 1

    issue.comment("More than a page ago.", by="maria")
    crowd(issue, 100)
    assert read(github, shop, seen)[1] == ["Use 7%.", "And tips.", "More than a page ago."]


def test_a_token_that_may_not_list_collaborators_asks_about_each_person(github, shop):
    issue = shop.open_issue("Add tax")
    crowd(issue, 5)
    issue.comment("Use 19%.", by="maria")
    github.fail("collaborators", 403, times=1)
    assert read(github, shop)[1] == ["Use 19%."]
