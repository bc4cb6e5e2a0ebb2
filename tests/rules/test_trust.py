import pytest

from foundry_gh.core import limits, trust
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.snapshot import Actor, Comment, Edit, Issue

MARIA, OMAR = Actor("maria", can_write=True), Actor("omar", can_write=True)
STRANGER = Actor("stranger")
ACTIONS, OTHER_BOT = Actor("github-actions", bot=True), Actor("renovate", bot=True, can_write=True)
NAMESAKE = Actor("github-actions", can_write=True)


def comment(author=MARIA, body="Do it.", **fields):
    return Comment("C1", author, body, 0, **fields)


def issue(**fields):
    usual = {"title": "Add tax", "body": "Ten percent.", "labels": ("foundry",), "labelled": Edit(MARIA, 100)}
    return Issue(id="I7", number=7, url="", open=True, **usual | fields)


@pytest.mark.parametrize(
    ("author", "editor", "counts"),
    [
        (MARIA, None, True),
        (MARIA, OMAR, True),
        (MARIA, STRANGER, False),
        (MARIA, OTHER_BOT, False),
        (STRANGER, None, False),
        (STRANGER, MARIA, False),
        (OTHER_BOT, None, False),
    ],
)
def test_a_comment_is_a_maintainers_only_if_maintainers_wrote_and_last_edited_it(author, editor, counts):
    assert trust.by_maintainer(comment(author, editor=editor)) is counts


@pytest.mark.parametrize(
    ("author", "editor", "counts"),
    [
        (ACTIONS, None, True),
        (ACTIONS, ACTIONS, True),
        (ACTIONS, MARIA, False),
        (ACTIONS, NAMESAKE, False),
        (ACTIONS, OTHER_BOT, False),
        (MARIA, ACTIONS, False),
        (NAMESAKE, None, False),
        (OTHER_BOT, None, False),
    ],
)
def test_a_comment_is_a_bots_only_if_that_bot_wrote_and_last_edited_it(author, editor, counts):
    assert trust.by_bot(comment(author, editor=editor), frozenset({trust.ACTIONS_BOT})) is counts


@pytest.mark.parametrize(
    "app", ["claude", "chatgpt-codex-connector", "gemini-code-assist", "copilot-pull-request-reviewer"]
)
def test_the_vendors_review_apps_are_known(app):
    assert trust.by_bot(comment(Actor(app, bot=True)), trust.REVIEW_APPS)


@pytest.mark.parametrize(
    ("body", "by_viewer", "own", "persons"),
    [
        ("<!-- foundry:status -->\nHi", True, True, False),
        ("<!-- foundry:status -->\nHi", False, False, False),
        ("> <!-- foundry:status -->", True, False, True),
    ],
)
def test_only_a_leading_marker_tells_foundry_from_the_owner_of_its_token(body, by_viewer, own, persons):
    said = comment(body=body, by_viewer=by_viewer)
    assert (trust.is_own(said), trust.by_maintainer(said)) == (own, persons)


def test_the_marker_names_the_comment():
    assert trust.own_marker("status") == "<!-- foundry:status -->"


EDITED = "stranger, who has no write access, has edited it since. Read it, then label it again."


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({}, None),
        ({"labels": ("bug",)}, "It has no `foundry` label."),
        ({"labelled": None}, "It has no `foundry` label."),
        (
            {"labelled": Edit(STRANGER, 100)},
            "It was labelled by stranger, who has no write access. Label it again to start it.",
        ),
        ({"edits": (Edit(STRANGER, 99),)}, None),
        ({"edits": (Edit(STRANGER, 100),)}, EDITED),
        ({"edits": (Edit(OMAR, 101),)}, None),
        ({"edits": (Edit(OMAR, 101), Edit(STRANGER, 102), Edit(OMAR, 103))}, EDITED),
    ],
)
def test_a_label_counts_if_a_maintainer_put_it_on_the_text_as_it_stands(fields, why):
    assert trust.why_not_take(issue(**fields)) == why


def test_a_spec_is_the_visible_issue_and_what_maintainers_added():
    comments = (comment(STRANGER), comment(body="Round up.<!-- x -->"), comment(editor=STRANGER))
    spec = trust.spec_of(issue(title="Add\u200b tax", body="Ten<!-- x --> percent.", comments=comments))
    assert spec == "# Add tax\n\nTen percent.\n\n## Comment by maria\n\nRound up."
    assert trust.spec_of(issue(body="")) == "# Add tax"


def test_a_spec_may_reach_the_limit_but_not_pass_it():
    body = "a" * (limits.SPEC_CHARACTERS - len("# Add tax"))
    assert trust.spec_of(issue(body=body)) == f"# Add tax\n\n{body}"
    with pytest.raises(FoundryError) as error:
        trust.spec_of(issue(body=body, comments=(comment(body="b"),)))
    assert str(error.value) == "Issue #7 is longer than 200,000 characters. Split it into smaller tasks."


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        (" a\u200bb\r\n", "ab"),
        ("a<!-- x -->", "a"),
        ('[a](b "x")', "[a](b)"),
        ("a&zwj;", "a"),
        ("| a |\n| - |\n| b | x |", "| a |\n| --- |\n| b |"),
        ("```js x\na\n```", "```js\na\n```"),
        ("\ufeff~~~js x\na\n~~~", "~~~js\na\n~~~"),
    ],
)
def test_each_kind_of_markup_is_read_as_github_draws_it(written, seen):
    assert trust.visible(written) == seen
