"""Real package managers in the real sandbox, from a label to a pull request. The packages exist only on loopback."""

import json
import os
import shutil

import pytest

from foundry_gh.agents.shims import past_shims
from foundry_gh.config import load_settings
from tests.harness.agent import BUILD, report, write
from tests.toolchains.company import DEBIANS_MAVEN_REPO, put

PASSWORD = "hunter2-hunter2"


def pnpm(company, home):
    put(home / ".npmrc", f"registry={company.npm()}\n{company.url[5:]}/npm/:_authToken={PASSWORD}\n")
    files = {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps({"scripts": {"test": "node test.js"}, "dependencies": {"acme-tax": "1.0.0"}}),
        "test.js": "require('assert').equal(require('./price'), 100 + require('acme-tax').rate)\n",
    }
    return files, "pnpm install", "pnpm test", write("price.js", "module.exports = 120\n")


def uv(company, home):
    index = company.python().replace("//", f"//maria:{PASSWORD}@")
    put(home / ".config/uv/uv.toml", f'[[index]]\nurl = "{index}"\ndefault = true\n')
    files = {
        ".gitignore": ".venv\n__pycache__\n",
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["acme-tax"]\n',
        "check.py": "import acme_tax, price\nassert price.GROSS == 100 + acme_tax.RATE\n",
    }
    verify = 'uv run check.py && test "$(uvx acme-tax)" = 20'
    return files, "uv sync", verify, write("price.py", "GROSS = 120\n")


def maven(company, home):
    def newest(name):
        versions = (folder.name for folder in (DEBIANS_MAVEN_REPO / "org/apache/maven/plugins" / name).iterdir())
        return max(versions, key=lambda version: [int(part) for part in version.split(".")])

    mirror = f"<mirror><id>acme</id><mirrorOf>*</mirrorOf><url>{company.maven()}</url></mirror>"
    server = f"<server><id>acme</id><username>maria</username><password>{PASSWORD}</password></server>"
    put(home / ".m2/settings.xml", f"<settings><servers>{server}</servers><mirrors>{mirror}</mirrors></settings>")
    names = (f"maven-{name}-plugin" for name in ("resources", "compiler", "surefire"))
    plugins = "".join(f"<plugin><artifactId>{n}</artifactId><version>{newest(n)}</version></plugin>" for n in names)
    files = {
        ".gitignore": "target\n",
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
        ".mvn/maven.config": "-DforkCount=0\n",
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion>
            <groupId>acme</groupId><artifactId>shop</artifactId><version>1</version>
            <properties><maven.compiler.release>11</maven.compiler.release></properties>
            <dependencies><dependency>
              <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
            </dependency></dependencies>
            <build><plugins>{plugins}</plugins></build></project>""",
        "src/main/java/Price.java": "class Price { static int GROSS = 100; }\n",
        "src/test/java/PriceTest.java": """public class PriceTest {
            @org.junit.Test public void gross() { org.junit.Assert.assertEquals(120, Price.GROSS); } }""",
    }
    change = write("src/main/java/Price.java", "class Price { static int GROSS = 120; }\n")
    return files, "mvn -B -q test -Dmaven.test.failure.ignore", "mvn -B -q test", change


def add_repo(github, files, setup, verify):
    workflows = {".github/workflows/ci.yml": "name: CI\non: [pull_request]\n"}
    policy = json.dumps({"setup": [setup], "verify": [verify]})
    return github.add_repo("acme/shop", files | workflows | {".foundry.yml": policy})


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(pnpm, marks=pytest.mark.needs("pnpm")),
        pytest.param(uv, marks=pytest.mark.needs("uv", "uvx")),
        pytest.param(maven, marks=pytest.mark.needs("mvn")),
    ],
)
def test_two_tasks_pass_the_repos_tests_on_one_download_from_the_companys_registry(
    sandboxed, github, agent, company, kind
):
    files, setup, verify, change = kind(company, sandboxed.user_home)
    repo = add_repo(github, files, setup, f'{verify} && ! grep -rs {PASSWORD} "$HOME"')
    agent.on(BUILD, change, report())

    first = sandboxed.work_until_pr(repo.open_issue("Add the tax"))
    downloaded = list(company.downloads)
    second = sandboxed.work_until_pr(repo.open_issue("Add the tax again"))

    assert first.changed_files == second.changed_files == [change["write"]]
    assert company.downloads == downloaded != []
    assert company.sign_ins == []


def passes(foundry, github, files, setup, verify):
    repo = add_repo(github, files, setup, verify)
    return foundry.work_until_pr(repo.open_issue("Add the tax")).changed_files


@pytest.mark.needs("mise")
def test_mise_runs_the_version_that_the_user_or_the_repo_chose(sandboxed, github):
    data = sandboxed.user_home / ".local/share/mise"
    for version in ("18.0.0", "19.0.0"):
        put(data / f"installs/node/{version}/bin/node", f"#!/bin/sh\necho v{version}\n").chmod(0o755)
    (data / "shims").mkdir()
    (data / "shims/node").symlink_to(shutil.which("mise"))
    put(sandboxed.user_home / ".config/mise/config.toml", f'[tools]\nnode = "18.0.0"\n[env]\nKEY = "{PASSWORD}"\n')
    sandboxed.env |= {"PATH": f"{data}/shims:{os.environ['PATH']}", "MISE_OFFLINE": "1", "AGENT_ENV": "MISE_OFFLINE"}
    files = {"site/mise.toml": '[tools]\nnode = "19.0.0"\n[env]\nMODE = "test"\n'}
    verify = f'! mise env | grep {PASSWORD} && test "$(node)" = v18.0.0 && cd site && test "$(node)" = v19.0.0'

    assert passes(sandboxed, github, files, "cd site && mise install", verify)
    # The agent's own Node is never the checkout's choice.
    script = put(sandboxed.user_home / "agent", "#!/usr/bin/env -S node --no-warnings\n")
    node = data / "installs/node/18.0.0/bin/node"
    assert past_shims(load_settings(sandboxed.env), script) == (str(node), "--no-warnings", str(script))


@pytest.mark.needs("gem")
def test_gem_installs_a_program(sandboxed, github):
    files = {
        "tax.gemspec": """Gem::Specification.new("tax", "1.0") { |gem|
            gem.summary = "Tax"; gem.authors = ["Maria"]; gem.executables = ["tax"] }""",
        "bin/tax": "puts 20\n",
    }
    setup = "gem build tax.gemspec && gem install --local tax-1.0.gem"

    assert passes(sandboxed, github, files, setup, 'test "$(tax)" = 20')


@pytest.mark.needs("node")
def test_node_edits_a_line_as_in_the_users_terminal(sandboxed, github):
    test = """const input = new (require('stream').PassThrough)()
        const prompt = require('readline').createInterface({ input, terminal: true })
        prompt.write('tax'); prompt.write(null, { name: 'left' }); require('assert').equal(prompt.cursor, 2)"""

    assert passes(sandboxed, github, {"test.js": test}, "true", "node test.js")


@pytest.mark.needs("chromium")
def test_headless_chromium_draws_a_page(sandboxed, github):
    options = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    options += " --no-sandbox" if os.geteuid() == 0 else ""
    files = {"index.html": "<script>document.write(100 + 20)</script>"}

    assert passes(sandboxed, github, files, "true", f"chromium {options} --dump-dom index.html | grep 120")
