"""One name of each kind that `source` and `setup_inputs` know."""

import pytest

from foundry_gh.core.files.setup_inputs import inputs
from foundry_gh.core.files.source import is_compiled, is_marked_by_a_tool, is_source_file, is_tools_folder


def test_each_language_is_source():
    suffixes = """py pyx mjs vue svelte astro go rs java kt scala groovy gradle rb erb php pl pm lua r jl ex erl hs ml
        elm dart swift m c cc cpp cxx h hpp cs fs zig nim sol sh bash zsh ps1 bat sql proto graphql tf nix cmake mk
        html css scss less svg j2 jinja hbs tmpl md rst txt csv ipynb po clj json yml toml xml ini cfg conf properties
        example sample patch"""
    names = [*(f"a.{suffix}" for suffix in suffixes.split()), "Dockerfile", "Gemfile", "Rakefile", "justfile"]
    assert [name for name in names if not is_source_file(name)] == []


def test_generated_files_are_not_source():
    names = """a.bundle.js a.generated.ts a.g.dart a.pb.go _version.py next-env.d.ts junit.xml package-lock.json
        pnpm-lock.yaml"""
    assert list(filter(is_source_file, names.split())) == []


def test_the_folders_of_tools_are_known_anywhere():
    names = """bower_components site-packages __pycache__ __pypackages__ htmlcov Pods DerivedData test-results
        playwright-report storybook-static cmake-build-debug a.dist-info"""
    assert [name for name in names.split() if not is_tools_folder(name, [], at_root=False)] == []
    for name in (".circleci", ".devcontainer", ".storybook", ".husky", ".config"):
        assert not is_tools_folder(name, [], at_root=True)
    assert all(is_marked_by_a_tool([name]) for name in ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"))


def test_output_lies_at_the_root_or_beside_a_manifest():
    outputs = "build dist out target obj coverage vendor deps _site tmp logs cache generated reports"
    assert [name for name in outputs.split() if not is_tools_folder(name, [], at_root=True)] == []
    manifests = """package.json composer.json pyproject.toml setup.py conf.py Cargo.toml go.mod pom.xml build.gradle
        Gemfile mix.exs pubspec.yaml Makefile CMakeLists.txt shop.csproj"""
    assert [name for name in manifests.split() if not is_tools_folder("build", [name], at_root=False)] == []


@pytest.mark.parametrize(("made", "originals"), [("a.css", "scss sass less"), ("a.js", "ts tsx mts cts jsx")])
def test_a_file_is_compiled_from_any_of_its_originals(made, originals):
    assert all(is_compiled(made, [], [f"a.{suffix}"]) for suffix in originals.split())


def test_setup_depends_on_whatever_an_installer_reads():
    names = """package.json deno.json composer.json global.json pom.xml setup.py conanfile.txt mix.exs go.mod go.sum
        go.work Gemfile Pipfile Podfile Brewfile Package.swift Package.resolved rust-toolchain pubspec.yaml
        pnpm-workspace.yaml environment.yml requirements.txt constraints.in yarn.lock bun.lockb gradle.lockfile
        npm-shrinkwrap.json pnpm-lock.yaml .nvmrc a.toml a.cfg a.ini a.conf a.config a.gemspec a.gradle a.kts a.sbt
        a.properties a.props a.sln a.csproj a.prisma a.proto a.patch a.whl requirements/a patches/a vendor/a .yarn/a
        .mvn/a .husky/a .githooks/a"""
    read = [f"{folder}{name}" for folder in ("", "web/") for name in names.split()]
    assert inputs(["true"], [*read, "app.py"], lambda _: "") == read


@pytest.mark.parametrize(
    "command",
    [
        *(f"tool {verb}" for verb in ("build", "compile", "generate", "codegen", "migrate", "assemble", "develop")),
        *("tsc", "cmake", "protoc", "mvn package", "gradle install", "go install", "cargo install", "make", "make -j"),
    ],
)
def test_a_build_depends_on_everything(command):
    assert inputs([command], ["app.py"], lambda _: "") == ["app.py"]


@pytest.mark.parametrize(
    ("runner", "file"), [("make", "Makefile"), ("just", "justfile"), ("task", "Taskfile.yml"), ("rake", "Rakefile")]
)
def test_a_task_runner_depends_on_its_file(runner, file):
    assert inputs([f"{runner} deps"], [file, "app.py"], lambda _: "") == [file]


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn", "bun"])
@pytest.mark.parametrize("hook", ["preinstall", "install", "postinstall", "prepare"])
def test_a_package_manager_runs_its_hooks(manager, hook):
    paths, scripts = ["package.json", "hook.js", "app.js"], {"package.json": f'{{"{hook}": "node hook.js"}}'}
    assert inputs([f"{manager} i"], paths, lambda name: scripts.get(name, "")) == paths[:2]
