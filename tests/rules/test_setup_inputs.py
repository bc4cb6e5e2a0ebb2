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


def missed(command, files):
    files = {**files, "web/app.txt": ""}
    return set(files) - set(inputs([command], list(files), files.__getitem__))


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cd web && sh install.sh", {"web/install.sh": "cat ../seed.csv", "seed.csv": ""}),
        ("cd 'web'; cd api; ./install.sh", {"web/api/install.sh": ""}),
        ("pushd web && make deps", {"web/Makefile": "include deps.mk", "web/deps.mk": ""}),
        ("uv run --project=web a.py", {"web/a.py": ""}),
        ("sh web/install.sh", {"web/install.sh": 'cd "$(dirname "$0")"; cat seed.csv', "web/seed.csv": ""}),
        ("cd $PWD/api && sh install.sh", {"api/install.sh": "cat seed.csv", "seed.csv": ""}),
        ("make deps", {"GNUmakefile": "", "makefile": ""}),
        ("just deps; task deps", {"Justfile": "", "Taskfile.yaml": "cat seed.csv", "seed.csv": ""}),
        ("cd web && pip install -r dev.txt", {"web/dev.txt": "build\ncmake\n# pip-compile a/b\n"}),
        ("pip install -r ../a.txt", {}),
        ("cd web && pip install -e .", {}),
        ("pip install -r a/dev.txt", {"a/dev.txt": "-r b.in\n-cc.pip", "a/b.in": "-r d", "a/c.pip": "", "a/d": ""}),
        ("pip install -r a.in", {"a.in": "--requirement=b.pip", "b.pip": "--constraint c.txt", "c.txt": ""}),
        ("pip install -r a.txt", {"a.txt": "libs/cart # no build", "libs/cart/a.py": ""}),
        ("pip install -r a.txt", {"a.txt": "--editable=.", "fast.c": ""}),
        *(
            ("pip install -e .", {name: 'open("reqs/a.txt")', "reqs/a.txt": "-r b.txt", "reqs/b.txt": ""})
            for name in ("setup.py", "setup.cfg", "pyproject.toml")
        ),
        ("pip install -e .", dict.fromkeys(["a.c", "a.hpp", "a.cxx", "a.cc", "a.cu", "a.pyx", "a.pxd", "a.rs"], "")),
        *(
            (command, dict.fromkeys(["a.f90", "CMakeLists.txt", "meson.build"], ""))
            for command in ("pip install --editable .", "uv sync", "poetry install", "pdm sync", "pipenv", "hatch")
        ),
        ("cd web && npm ci", {"web/package.json": '{"postinstall": "node a.js"}', "web/a.js": ""}),
        ("npm run a", {"package.json": '{"prea": "sh b", "prepublish": "sh c"}', "b": "", "c": ""}),
        ("npm ci", {"package.json": '{"workspaces": []}', "a/package.json": '{"install": "sh b"}', "a/b": ""}),
        *(("npm ci", {"package.json": f'{{"prepare": "{tool}"}}'}) for tool in ("husky", "lefthook", "patch-package")),
        ("npm ci", {"package.json": "{}", "example/package.json": '{"prepare": "tsc"}'}),
    ],
)
def test_a_name_is_followed_from_the_folder_where_it_is_used(command, files):
    assert missed(command, files) == {"web/app.txt"}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pip install -r dev.txt", {"dev.txt": "-r requirements.txt", "requirements.txt": "."}),
        ("pip install -r dev.txt", {"dev.txt": "shop @ file:./"}),
        ("cd api && pip install ..", {}),
        ("pip install . && pip install -e tools", {}),
        ("cd web && npm ci", {"web/package.json": '{"prepare": "tsc"}'}),
        ("npm ci", {"package.json": '{"prepare": "rollup -c"}'}),
        ("npm ci", {"package.json": "{}", "binding.gyp": ""}),
        *(
            ("npm ci", {"package.json": root, "a/package.json": '{"prepare": "tsc"}'})
            for root in ('{"workspaces": ["*"]}', '{"a": "file:a"}', '{"a": "link:a"}')
        ),
        *(
            ("pnpm i", {name: "", "a/package.json": '{"prepare": "x"}'})
            for name in ("pnpm-workspace.yaml", "lerna.json")
        ),
    ],
)
def test_a_build_counts_however_it_is_reached(command, files):
    assert missed(command, files) == set()


def test_what_only_a_projects_install_reads_is_otherwise_no_input():
    assert missed("pip install flask", {"a.c": "", "setup.py": "a.txt", "a.txt": ""}) == {"a.c", "a.txt", "web/app.txt"}
