import pytest

from foundry_gh.core.files.setup_inputs import inputs

FILES = {
    "package.json": '{"scripts": {"build": "tsc", "postinstall": "node tools/link.js", "deps": "sh tools/deps.sh"}}',
    "Makefile": "deps:\n\tpip install -r pins.txt\n",
    "tools/deps.sh": "cp data/seed.csv .cache/",
}
PATHS = [*FILES, "tools/link.js", "pins.txt", "data/seed.csv", "src/app.py", "web/app.js"]
MANIFESTS = ["web/package-lock.json", "uv.lock", "pyproject.toml", "requirements-dev.txt", ".nvmrc", "go.mod"]


def found(command):
    return set(inputs([command], [*PATHS, *MANIFESTS], lambda name: FILES.get(name, "")))


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("uv sync", []),
        (".venv/bin/pip install -e '.[dev]'", []),
        ("python -m venv .venv && .venv/bin/pip install pytest", []),
        ("cd web && npm ci", ["tools/link.js"]),
        ("npm run deps", ["tools/link.js", "tools/deps.sh", "data/seed.csv"]),
        ("./tools/deps.sh", ["tools/deps.sh", "data/seed.csv"]),
        ('cat "$PWD/pins.txt"', ["pins.txt"]),
        ("make deps", ["Makefile", "pins.txt"]),
        ("cp -r data/ .cache", ["data/seed.csv"]),
    ],
)
def test_setup_depends_on_manifests_and_on_what_it_names(command, more):
    assert found(command) == {"package.json", *MANIFESTS, *more}


@pytest.mark.parametrize("command", ["npm run build", "make", "pip install .", "pip install '.[dev]'", "mvn install"])
def test_a_build_depends_on_every_file(command):
    assert found(command) == {*PATHS, *MANIFESTS}


@pytest.mark.parametrize(
    ("command", "requirements", "depends_on_source"),
    [
        ("uv sync", "", False),
        ("uv sync --no-editable", "", True),
        ("pip install -r requirements.txt", "flask\n-e .\n", False),
        ("pip install -r requirements.txt", "flask\n.\n", True),
        ("pip install -r requirements.txt", ".[test]\r\n", True),
        ("pip install -r requirements.txt", "./packages/cart\n", True),
    ],
)
def test_a_setup_that_copies_the_source_into_the_environment_depends_on_it(command, requirements, depends_on_source):
    found = inputs([command], ["requirements.txt", "src/shop.py"], lambda _: requirements)
    assert ("src/shop.py" in found) is depends_on_source
