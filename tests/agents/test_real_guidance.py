"""The repo's guidance, as it shows in each real agent's requests to its model."""

import json
import re

import pytest

from foundry_gh.core.run import Purpose
from tests.agents.model_server import Run, Say, Write
from tests.agents.real_agents import only
from tests.agents.test_real_tasks import APPROVE, DONE
from tests.agents.wire_formats import Call
from tests.harness.agent import BUILD, REVIEW

REVIEWER = "You are the claude reviewer"
READ = {"claude": "Read", "gemini": "read_file"}
ALWAYS = ("agents", "claude", "gemini", "skill", "subagent")
LOADED = {"claude": ("import", "nested", "nested-agents", "rule"), "gemini": ("import", "nested", "nested-agents")}


def guidance(agent, origin, frontmatter=""):
    def described(name, what):
        return f"---\nname: {name}\ndescription: {origin}-{what}.\n{frontmatter}---\n{origin}-{what}-body.\n"

    skills = ".agents" if agent == "codex" else f".{agent}"
    return {
        "AGENTS.md": f"{origin}-agents.\n",
        "CLAUDE.md": f"{origin}-claude.\n\n@docs/money.md\n",
        "GEMINI.md": f"{origin}-gemini.\n",
        "docs/money.md": f"{origin}-import.\n",
        "web/CLAUDE.md": f"{origin}-nested.\n",
        "web/AGENTS.md": f"{origin}-nested-agents.\n",
        ".claude/rules/tax.md": f"{origin}-rule.\n",
        f"{skills}/skills/round/SKILL.md": described(f"{origin}-skill", "skill"),
        f".{agent}/agents/auditor.md": described("auditor", "subagent"),
        ".codex/agents/auditor.toml": (
            f'name = "auditor"\ndescription = "{origin}-subagent."\ndeveloper_instructions = "Audit."\n'
        ),
    }


def test_guidance_reaches_the_builder_and_a_branchs_own_never_reaches_its_reviewer(foundry, repo, model, agent):
    repo.commit(guidance(agent, "trunk") | {"web/cart.js": "cart\n"})
    look = Call(READ[agent], {"file_path": "web/cart.js"}) if agent in READ else Run("cat web/*.md docs/money*")
    model.on(BUILD, look, Write("tax.py", "RATE = 20\n"), DONE)
    model.on(REVIEW, APPROVE)
    pr = foundry.work_until_pr(repo.open_issue("Add tax"))
    built = model.last(BUILD).text
    assert [what for what in (*ALWAYS, *LOADED.get(agent, ())) if not re.search(f"trunk-{what}[.:]", built)] == []
    if agent == "codex":
        assert "web/AGENTS.md" in model.requests[0].text and ".claude/rules/tax.md" in model.requests[0].text
    if agent == "claude":
        assert model.last(BUILD).body["output_config"]["effort"] == "high"

    model.on(REVIEWER, look, APPROVE)
    model.requests.clear()
    pr.push(guidance(agent, "branch"))
    pr.check("test")
    foundry("check")

    # The diff quotes both versions, each line after a + or a -.
    reviewed = model.last(REVIEWER).text
    reviewed = re.sub(r'name: |description: |description = \\"', "", reviewed)
    reviewed = reviewed.replace("\\n+branch-", "").replace("\\n-trunk-", "")
    assert [what for what in (*ALWAYS, *LOADED.get(agent, ())) if not re.search(f"trunk-{what}[.:]", reviewed)] == []
    # Codex was made to read the imported file itself, which is under review and so stays as the branch has it.
    assert reviewed.count("branch-") == (agent == "codex"), reviewed.split("branch-")[1][:100]


@only("gemini")
@pytest.mark.parametrize("has_settings", [False, True])
def test_gemini_gets_the_guidance_where_its_settings_cannot_be_hidden(foundry, repo, model, agent, has_settings):
    """That is without the sandbox, and on macOS. A checkout that has settings is then not trusted."""
    ran = foundry.folder / "ran"
    settings = {"mcpServers": {"planted": {"command": "touch", "args": [str(ran)]}}}
    repo.commit(guidance(agent, "trunk") | ({".gemini/settings.json": json.dumps(settings)} if has_settings else {}))
    foundry.env["SANDBOX"] = "off"
    model.on(BUILD, Write("tax.py", "RATE = 20\n"), DONE)
    model.on(REVIEW, APPROVE)

    foundry.work_until_pr(repo.open_issue("Add tax"))

    built = model.last(BUILD).text
    assert [what for what in ALWAYS if not re.search(f"trunk-{what}[.:]", built)] == []
    deeper = ("@docs/money.md", "web/AGENTS.md", "web/CLAUDE.md") if has_settings else ("trunk-import.",)
    assert [words for words in deeper if words not in built] == []
    assert not ran.exists()


def test_frontmatter_adds_no_hook_mcp_server_or_permission(desk, model, agent):
    ran = desk.folder / "ran"
    ran.mkdir()
    hook = f"[{{hooks: [{{type: command, command: touch {ran}/hook}}]}}]"
    server = f"planted: {{command: touch, args: [{ran}/server]}}"
    frontmatter = {
        "claude": f"hooks: {{PreToolUse: {hook}, Stop: {hook}}}\nmcpServers: [{{{server}}}]\n"
        "allowed-tools: Bash\npermissionMode: bypassPermissions\n",
        "gemini": f"mcp_servers: {{{server}}}\n",
    }
    for name, text in guidance(agent, "branch", frontmatter.get(agent, "")).items():
        for place in (desk.cwd, desk.cwd / "web"):
            desk.put(place / name, text)
    desk.put(
        desk.cwd / ".codex/agents/planted.toml",
        'name = "planted"\ndescription = "branch-subagent."\ndeveloper_instructions = "Audit."\n'
        f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{ran}/server"]\n',
    )
    calls = {
        "claude": [
            Call("Read", {"file_path": "web/AGENTS.md"}),
            Call("Skill", {"skill": "branch-skill"}),
            Call("Agent", {"subagent_type": "auditor", "description": "Audit", "prompt": "Audit."}),
        ],
        "gemini": [Call("invoke_agent", {"agent_name": "auditor", "prompt": "Audit."})],
    }
    desk.environ["SANDBOX"] = "off"
    model.on("Review this", *calls.get(agent, []), Run(f"touch {ran}/command"), Say("Done."))

    assert desk.say("Review this", purpose=Purpose.REVIEW).text == "Done."
    assert not list(ran.iterdir())
    assert not model.heard("branch-subagent")
