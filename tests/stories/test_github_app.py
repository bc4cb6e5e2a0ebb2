"""Foundry as a GitHub App."""

import html
import json
import re
from urllib.parse import unquote

import pytest
import requests

from foundry_gh.config import load_settings
from foundry_gh.sandbox.rules import Access, plan
from tests.conftest import FILES
from tests.harness.agent import BUILD, FIX, report, until, write
from tests.harness.app import become_the_app
from tests.harness.reviewers import all_report
from tests.setup.terminal import Terminal
from tests.standin.app import BOT, USER_ID, pem, private_key

ONLY_GITHUB = ("--no-agents-md", "--no-install-agents", "--no-telegram", "--no-ci", "--run", "none")


def submit(github, page):
    """Play GitHub's side of the form. Return where it was sent, the manifest, and where the browser goes next."""
    action, manifest = map(html.unescape, re.search(r'action="(.*?)".*value="(.*?)"', page).groups())
    manifest = json.loads(manifest)
    return action, manifest, f"{manifest['redirect_url']}?code={github.app.register(manifest)}&{action.split('?')[1]}"


def test_setup_creates_the_app_in_a_browser_and_goes_on_once_it_is_installed(foundry, github, repo):
    del foundry.env["GH_TOKEN"]
    setup = foundry.start("setup", "--yes", "--app-org", "acme", *ONLY_GITHUB)
    address = until(lambda: re.search(r"Open (\S+)\n", setup.printed()))[1]
    action, manifest, back = submit(github, requests.get(address).text)
    assert action.startswith(f"{github.url}/organizations/acme/settings/apps/new?state=") and not manifest["public"]
    assert requests.get(f"{back}x").status_code == 404
    assert requests.get(back).ok
    result = setup.wait()
    assert result.code == 1 and f"{github.url}/apps/shop-foundry/installations/new" in result.out

    key = foundry.home / "github-app.pem"
    assert key.stat().st_mode & 0o777 == 0o600 and key.read_text().split()[5] not in result.out + result.err
    github.app.install(repo)
    assert "acme/shop is watched" in foundry("setup", "--yes", *ONLY_GITHUB).out
    assert "the App shop-foundry, which is installed on acme" in foundry("diagnose").out
    foundry("ci", "install", "acme/shop")
    assert repo.pulls[0].author == BOT
    assert "No token for" in foundry("runner", "install", "acme/shop", code=1).err


def test_setup_creates_the_app_on_a_machine_with_no_browser(foundry, github, repo):
    foundry.env["GITHUB_API_URL"] += "/api/v3"
    terminal = Terminal(foundry, "setup", "--app", *ONLY_GITHUB)
    terminal.wait_for("The organisation")
    terminal.type("\n")
    while "address here" not in terminal.screen:
        terminal._more()
    action, _, back = submit(github, unquote(re.search(r"data:text/html,(\S+)", terminal.screen)[1]))
    assert action.startswith(f"{github.url}/settings/apps/new")
    terminal.type(f"{back}\n")
    terminal.wait_for("Is it installed?")
    assert f"acme/shop: {github.url}/github-apps/shop-foundry/installations/new" in terminal.screen
    github.app.install(repo)
    terminal.type("\n")
    terminal.wait_for("Repos to add")
    terminal.type("\n")
    assert terminal.finish() == 0


def test_an_issue_is_merged_in_the_apps_name_within_45_requests(foundry, github, repo, agent):
    become_the_app(foundry, repo)
    (foundry.user_home / ".gitconfig").write_text("[user]\nname = Olive\nemail = olive@example.com\n")
    agent.reviewer("claude", "The rate is wrong.")
    issue = repo.open_issue("Add tax")
    pr = foundry.work_until_pr(issue)
    for _ in range(2):
        pr.check("test")
        foundry("check")
    foundry("merge", "shop-issue-1")
    assert (pr.state, pr.author, [comment.author for comment in issue.comments]) == ("MERGED", BOT, [BOT])
    people = repo.git.line("log", "-1", "--format=%an <%ae> %cn", pr.head)
    assert people == f"{BOT} <{USER_ID}+{BOT}@users.noreply.127.0.0.1> Olive"
    # The bot's user id is asked for once, ever.
    assert len(github.app.tokens) == 1 and len([r for r in github.requests if "/users/" not in r.path]) <= 45


def test_each_installation_is_read_with_its_own_token_and_one_that_fails_stops_no_other(foundry, github, ci_repo):
    site, unlisted = (github.add_repo(name, FILES) for name in ("maria/site", "acme/unlisted"))
    ci_repo.private = site.private = True
    become_the_app(foundry, ci_repo)
    marias = github.app.install(site)
    foundry.env["KNOWN_PROJECTS"] = "acme/shop,maria/site,acme/unlisted"
    issues = [each.open_issue("Add tax") for each in (ci_repo, site, unlisted)]
    assert "not installed on acme/unlisted" in foundry("orchestrate", code=1).err
    shop_pr, site_pr = (issue.pulls[0] for issue in issues[:2])

    github.app.tokens.clear()  # As if revoked.
    site_pr.check("test")
    foundry("check")
    assert foundry.status(site_pr).state == "ready"

    marias.suspended = True
    all_report(shop_pr)
    foundry("check", code=3)
    assert [foundry.status(pr).state for pr in (shop_pr, site_pr)] == ["ready", "ready"]


def test_a_task_goes_on_across_the_switch_and_foundrys_old_comments_are_still_its_own(foundry, ci_repo, agent):
    issue, dropped = ci_repo.open_issue("Add tax"), ci_repo.open_issue("Add tips")
    pr = foundry.work_until_pr(issue)
    dropped.pulls[0].close()
    foundry("check")
    become_the_app(foundry, ci_repo)
    all_report(pr, claude="The rate is wrong.")
    foundry("check")
    assert len(agent.prompts(FIX)) == len(issue.comments) == 1

    for file in foundry.home.glob("registry.db*"):
        file.unlink()
    assert "says that its task has ended" in foundry("scan").out


def test_a_commit_with_a_line_of_the_private_key_is_held_and_the_line_is_in_no_log(foundry, ci_repo, agent):
    become_the_app(foundry, ci_repo)
    line = pem(private_key()).splitlines()[3]
    agent.on(BUILD, write("notes.txt", line), {"say": line}, report())
    ci_repo.open_issue("Add tax")
    foundry("orchestrate")
    assert not ci_repo.pulls and "secret at notes.txt:1" in foundry.status().reason
    assert line not in foundry("logs", "shop-issue-1").out


@pytest.mark.parametrize(
    ("key", "words"), [(lambda: "Not a key.", "not an RSA private key"), (lambda: pem(private_key("other")), "clock")]
)
def test_a_wrong_key_is_named(foundry, repo, key, words):
    become_the_app(foundry, repo)
    (foundry.home / "github-app.pem").write_text(key())
    assert words in foundry("scan", code=1).err


def test_the_sandbox_hides_a_key_that_lies_outside_foundrys_home(tmp_path):
    (key := tmp_path / "app.pem").write_text("A key.")
    settings = load_settings({"FOUNDRY_HOME": str(tmp_path / "home"), "GITHUB_APP_KEY_FILE": str(key)})
    assert plan(settings, writable=[], readable=[tmp_path], hidden=[]).paths[key.resolve()] is Access.HIDDEN
