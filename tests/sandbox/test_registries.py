"""A company's registry reaches the sandbox, and the credentials beside it do not."""

import subprocess
import sys

import pytest

from foundry_gh.config.environment import runner_environment
from foundry_gh.core.errors import FoundryError
from foundry_gh.install.installation import carried_variables, write_launcher
from foundry_gh.sandbox import registries
from foundry_gh.sandbox.environment import environment
from foundry_gh.sandbox.registries import registry_files, registry_hosts
from tests.sandbox.test_sandbox import put, settings_for

URL = "https://packages.example.com/all"
SIGNED = "https://maria:SECRET@packages.example.com/all"
FILES = [
    (".npmrc", f"\ufeffregistry = {URL}\r\n//packages.example.com/:_authToken=SECRET\r\n_auth=SECRET\r\n; SECRET"),
    (".npmrc", f"@acme:registry={SIGNED}\n//packages.example.com/:_password=SECRET"),
    (".yarnrc", f'"@acme:registry" "{URL}"\n"//packages.example.com/:_authToken" "SECRET"'),
    (".yarnrc.yml", f"npmScopes:\n  acme:\n    npmRegistryServer: {URL}\n    npmAuthToken: SECRET"),
    (".config/pnpm/config.yaml", f"registries:\n  '@acme': {URL}\n_auth: SECRET"),
    (".bunfig.toml", f'[install.scopes]\nacme = {{ token = "SECRET", url = "{URL}" }}'),
    (".config/pip/pip.conf", f"[global]\nextra-index-url =\n  {SIGNED}\n  {URL}?token=SECRET\nproxy = SECRET"),
    (".config/uv/uv.toml", f'[[index]]\nurl = "{SIGNED}"\ndefault = true\n# SECRET'),
    (".cargo/config.toml", f'[registries.acme]\nindex = "sparse+{URL}"\ntoken = "SECRET"\n[env]\nKEY = "SECRET"'),
    (".config/go/env", f"GOPROXY={SIGNED},direct\nGOAUTH=SECRET"),
    (".gemrc", f"---\n:sources:\n- {SIGNED}\n:api_key: SECRET"),
    (".gemrc", f"gem: --no-document --source {SIGNED}"),
    (".bundle/config", f'BUNDLE_MIRROR__ALL: "{URL}"\nBUNDLE_PACKAGES__EXAMPLE__COM: "maria:SECRET"'),
    (".gradle/gradle.properties", f"repoUrl={URL}\nrepoPassword=SECRET\nhook=https://chat.example.com/SECRET"),
    (
        ".gradle/init.d/acme.gradle",
        f"def key = 'SECRET' // SECRET\nallprojects {{ repositories {{ maven {{ url '{URL}' }} }} }}",
    ),
    (
        ".m2/settings.xml",
        f"""<settings xmlns="http://maven.example.org/1"><!-- SECRET --><servers><password>SECRET</password></servers>
        <profiles><profile><properties><key>SECRET</key></properties>
        <repositories><repository><url>{URL}</url></repository></repositories></profile></profiles></settings>""",
    ),
    (
        ".m2/settings.xml",
        f"""<settings><profiles><profile><properties><nexus>{URL}</nexus><key>SECRET</key></properties>
        <repositories><repository><url>${{nexus}}</url></repository></repositories></profile></profiles></settings>""",
    ),
]


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Keeps this machine's own settings out."""
    monkeypatch.setattr(registries, "_ROOT", tmp_path / "machine")
    monkeypatch.setenv("PATH", str(put(tmp_path / "nvm/v22/bin/node").parent))


@pytest.mark.parametrize(
    ("place", "text", "name", "own", "variables"),
    [
        ("nvm/v22/etc/npmrc", FILES[0][1], ".npmrc", "strict-ssl=true", {}),
        ("machine/etc/npmrc", FILES[0][1], ".npmrc", "strict-ssl=true", {}),
        ("global/etc/npmrc", FILES[0][1], ".npmrc", "prefix=~/global\nstrict-ssl=true", {}),
        ("moved", FILES[0][1], ".npmrc", "strict-ssl=true", {"npm_config_globalconfig": "~/moved"}),
        ("machine/etc/pip.conf", f"[global]\nindex-url={SIGNED}", ".pip/pip.conf", "[global]\nno-index=true", {}),
        ("machine/etc/uv/uv.toml", FILES[7][1], ".config/uv/uv.toml", '[[index]]\nname = "true"', {}),
        ("machine/etc/gemrc", FILES[10][1], ".gemrc", "gem: --backtrace=true", {}),
    ],
)
def test_a_registry_set_for_the_whole_machine_joins_the_users_settings(tmp_path, place, text, name, own, variables):
    put(tmp_path / place, text)
    put(tmp_path / name, own)

    kept = registry_files(settings_for(tmp_path, **variables))[name]

    assert URL in kept and "true" in kept and "SECRET" not in kept


def test_the_users_registry_wins_over_the_machines(tmp_path):
    put(tmp_path / "machine/etc/pip.conf", "[global]\nindex-url=https://old.example.com")
    put(tmp_path / ".pip/pip.conf", f"[global]\nindex-url={URL}")

    assert registry_files(settings_for(tmp_path)) == {".pip/pip.conf": f"[global]\nindex-url = {URL}\n"}


def test_a_scopes_variable_reaches_the_service_and_the_tasks_npmrc(tmp_path, monkeypatch):
    settings = settings_for(tmp_path, **{"npm_config_@acme:registry": SIGNED})
    python = put(tmp_path / "python", f"#!{sys.executable}\nimport os; print(os.environ['npm_config_@acme:registry'])")
    monkeypatch.setattr(sys, "executable", str(python))

    assert subprocess.check_output([write_launcher(settings)], env={}, text=True) == f"{URL}\n"
    assert registry_files(settings) == {".npmrc": f"@acme:registry={URL}\n"}


@pytest.mark.parametrize(("name", "text"), FILES)
def test_a_file_keeps_its_address_and_loses_its_secret(tmp_path, name, text):
    put(tmp_path / name, text)
    settings = settings_for(tmp_path)

    kept = registry_files(settings)[name]

    assert URL in kept
    assert "SECRET" not in kept
    assert registry_hosts(settings) == ["packages.example.com"]


@pytest.mark.parametrize("name", ["npm_config_registry", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "GOPROXY"])
def test_a_variable_reaches_the_service_and_the_sandbox_without_its_secret(tmp_path, name):
    settings = settings_for(tmp_path, **{name: SIGNED})

    assert name in runner_environment(settings)
    assert carried_variables(settings)[name] == URL
    assert environment(settings, temp=tmp_path, home=tmp_path, model_keys=True)[name] == URL
    assert registry_hosts(settings) == ["packages.example.com"]


def test_a_moved_file_is_found_and_a_token_from_agent_env_is_used(tmp_path):
    text = f"registry={URL}\n//packages.example.com/:_authToken=${{NPM_TOKEN}}\n"
    moved = put(tmp_path / "elsewhere", text)

    settings = settings_for(tmp_path, NPM_CONFIG_USERCONFIG=str(moved), AGENT_ENV="NPM_TOKEN")

    assert registry_files(settings) == {".npmrc": text}


@pytest.mark.parametrize("name", [".m2/settings.xml", ".config/uv/uv.toml", ".pip/pip.conf", ".gemrc"])
def test_a_broken_file_is_named_and_not_passed_over(tmp_path, name):
    put(tmp_path / name, "{ SECRET")

    with pytest.raises(FoundryError, match=f"{name} may name your package registry") as raised:
        registry_files(settings_for(tmp_path))
    assert "SECRET" not in str(raised.value)


def test_the_service_gets_the_shells_toolchains(tmp_path):
    (tmp_path / "fnm_multishells").mkdir()
    (tmp_path / "fnm_multishells/7").symlink_to(tmp_path / "v22")
    chosen = {"JAVA_HOME": "/jdk", "MISE_DATA_DIR": "/mise", "NVM_DIR": "/nvm", "PYENV_VERSION": "3.12"}

    carried = carried_variables(settings_for(tmp_path, PATH=f"{tmp_path}/fnm_multishells/7/bin", **chosen))

    assert (chosen | {"PATH": f"{tmp_path}/v22/bin"}).items() <= carried.items()
