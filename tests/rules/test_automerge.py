import pytest

from foundry_gh.core.automerge import doubts
from foundry_gh.core.events import IssueDropped
from foundry_gh.core.posts import unpushed
from foundry_gh.core.run import UnpushedSource
from tests.rules.builder import comment, message, ready_case, recorded, run

SOURCE = UnpushedSource("c" * 40, ("lib/a.py",), 1)


@pytest.mark.parametrize(
    ("given", "doubt"),
    [
        ({"events": [recorded(IssueDropped())]}, "Its issue was deleted or moved."),
        ({"messages": [message("remark")]}, "A maintainer's words have not reached the agent."),
        ({"runs": [run(result={"unpushed_source": SOURCE})]}, unpushed.remark(SOURCE)),
        ({"issue": {"comments": [comment("/foundry stop")]}}, "A command in a comment has yet to be carried out."),
    ],
)
def test_each_doubt_is_named(given, doubt):
    assert doubts(ready_case(**given)) == [doubt]
