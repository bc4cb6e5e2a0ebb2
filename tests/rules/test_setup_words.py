"""One example of each file and command that decides what `setup` depends on."""

import pytest

from foundry_gh.core.files.setup_inputs import inputs

MANIFESTS = """package.json deno.json deno.jsonc composer.json global.json pom.xml setup.py conanfile.txt mix.exs go.mod
go.sum go.work Gemfile Pipfile Podfile Brewfile Package.swift Package.resolved rust-toolchain pubspec.yaml
pnpm-workspace.yaml environment.yml requirements.in dev-constraints.txt yarn.lock bun.lockb gradle.lockfile
npm-shrinkwrap.json pnpm-lock.yaml .npmrc a.toml a.cfg a.ini a.conf a.config a.gemspec a.gradle a.kts a.sbt a.properties
a.props a.sln a.csproj a.prisma a.proto a.patch a.whl requirements/a patches/a vendor/a .yarn/a .mvn/a .husky/a
.githooks/a"""
BUILDS = ["x rebuild", "x compileall", "x generate", "x codegen", "x migrate", "x assemble", "tsc", "cmake", "protoc"]
BUILDS += ["x develop", "./mvnw package", "gradle install", "go install x", "cargo install x", "make -j2", "make; x"]
BUILDS += ["make\nx", "pip install . x", "pip install './lib'", "pip install .[a]"]


def found(command, files):
    return inputs([command], list(files), files.__getitem__)


@pytest.mark.parametrize("folder", ["", "web/"])
@pytest.mark.parametrize("name", MANIFESTS.split())
def test_an_installer_reads_it_unasked(folder, name):
    assert found("x", {folder + name: "", "app.py": ""}) == [folder + name]


@pytest.mark.parametrize("command", BUILDS)
def test_a_build_reads_the_source(command):
    assert found(command, {"app.py": ""}) == ["app.py"]


@pytest.mark.parametrize("command", ["pip install -e .", "pip install --editable .", "echo $src"])
def test_these_do_not(command):
    assert found(command, {"src/app.py": ""}) == []


@pytest.mark.parametrize("option", ["cd", "x --prefix", "x --cwd", "x --directory", "x -C"])
def test_a_working_directory_is_no_input(option):
    assert found(f"{option} web", {"web/app.js": ""}) == []


@pytest.mark.parametrize(
    "name", ["a.sh", "a.bash", "a.py", "a.js", "a.cjs", "a.rb", "a.mk", "a.Dockerfile", "a", "b/a"]
)
def test_what_a_script_names_is_an_input(name):
    assert found(f"x {name}", {name: "cat seed.csv", "seed.csv": "app.py", "app.py": ""}) == [name, "seed.csv"]


@pytest.mark.parametrize(("runner", "file"), [("just", "justfile"), ("task", "Taskfile.yml"), ("rake", "Rakefile")])
def test_a_task_runner_reads_its_file(runner, file):
    assert found(f"{runner} deps", {file: "", "app.py": ""}) == [file]


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn", "bun"])
@pytest.mark.parametrize("hook", ["preinstall", "install", "postinstall", "prepare"])
def test_a_package_manager_runs_its_hooks(manager, hook):
    files = {"package.json": f'{{"{hook}": "echo \\"a\\" seed.csv"}}', "seed.csv": ""}
    assert found(manager, files) == list(files)
