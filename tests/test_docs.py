"""The manual is kept in step with the commands and the settings."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from foundry_gh.cli.app import app
from foundry_gh.config import load_settings
from foundry_gh.config.plan import read_plan
from foundry_gh.config.policy import read_policy

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
AGENTS = ("claude", "codex", "gemini")


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def commands(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


def flags(command):
    return {flag for option in command.params for flag in (*option.opts, *option.secondary_opts) if flag[0] == "-"}


COMMANDS = dict(commands(get_command(app)))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_on_its_page_with_its_options(name):
    shown = " ".join(re.findall(rf"`foundry {name}\b[^`]*`", page("commands")))
    assert shown
    shown += page("getting-started") if name == "setup" else ""
    options = {flag for flag in flags(COMMANDS[name]) if flag.startswith("--") and not flag.startswith("--no-")}
    assert {flag for flag in options - {"--json"} if flag not in shown} == set()


def test_the_pages_show_only_commands_and_options_that_exist():
    for text in PAGES.values():
        for words in re.findall(r"(?:`|^)foundry ([a-z][^`\n#]*)", text, re.MULTILINE):
            words = re.sub(r"^notes(?! [a-z]+(?: |$))", "notes list", words)
            name = next((name for name in COMMANDS if f"{words} ".startswith(f"{name} ")), None)
            assert name, words
            assert set(re.findall(r"--[a-z-]+", words)) <= flags(COMMANDS[name]) | {"--help"}, words


def test_the_settings_are_those_on_their_page(tmp_path):
    keys = load_settings({"HOME": str(tmp_path)}).sources
    real = {re.sub(r"^(CLAUDE|CODEX|GEMINI)_(?=COMMAND|MODEL|REVIEW|PRICE)", "<NAME>_", key) for key in keys}
    table = "\n".join(
        line for line in page("configuration").partition("## What is in")[0].splitlines() if line.startswith("|")
    )
    assert set(re.findall(r"`([A-Z_<>]+)`", table)) == real | {"MCP_<NAME>"}


def test_the_example_files_are_valid(tmp_path):
    def example(name, language):
        return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]

    assert read_policy(example("repo", "yaml"), AGENTS).verify == ("npm run lint", "npm test")
    assert [task.id for task in read_plan("cards.yml", example("plans", "yaml"), AGENTS).tasks] == ["table", "redeem"]
    (tmp_path / "config.local.env").write_text(example("configuration", "sh"))
    settings = load_settings({"HOME": "/home/maria", "FOUNDRY_HOME": str(tmp_path)})
    assert settings.known_projects == ("/home/maria/code/shop", "acme/website")


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    changelog = ROOT / "CHANGELOG.md"
    for path, text in (PAGES | {changelog: changelog.read_text()}).items():
        assert path.parent == ROOT or f"(docs/{path.name})" in PAGES[ROOT / "README.md"]
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = (path.parent / target).resolve() if target else path
            assert linked.exists(), f"{path.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
