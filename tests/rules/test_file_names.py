"""One name of each kind that `source` and `setup_inputs` know."""

import pytest

from foundry_gh.core.files.setup_inputs import inputs
from foundry_gh.core.files.source import Folder, is_compiled, kind_by_entries, kind_of_folder, source_among


def is_source(name, kind=Folder.SOURCE):
    return bool(source_among({name: b"text"}, kind))


def kind(name, beside=(), *, at_root=False):
    return kind_of_folder(name, Folder.SOURCE, beside, at_root=at_root)


def test_each_language_is_code():
    suffixes = """py go rs java kt scala groovy gradle rb php pl lua R jl ex erl hs ml elm dart swift m c cc cpp cxx h
        cs zig nim sol sh bash zsh ps1 sql proto tf nix clj vue svelte tsx ts"""
    assert [suffix for suffix in suffixes.split() if not is_source(f"a.{suffix}", Folder.OUTPUT)] == []


def test_hidden_settings_are_source():
    suffixes = "json yml toml ini cfg conf example sample"
    assert [suffix for suffix in suffixes.split() if not is_source(f".a.{suffix}")] == []


def test_what_programs_write_and_secrets_are_not_source():
    names = """a.min.js a.bundle.js a.generated.ts a.g.dart a.pb.go settings.local.json a_pb2.py _version.py
        next-env.d.ts coverage.xml junit.xml package-lock.json pnpm-lock.yaml dependency-reduced-pom.xml a.log a.log.1
        a.out a.err a.pid a.lock a.tmp a.bak a.orig a.rej a.cache a.js.map a.tsbuildinfo a.d a.iml a.aux a.pdf a.tfstate
        a.backup a.lcov lcov.info a.py,cover a.coverprofile a.py~ .env prod.env a.pem a.key a.crt .npmrc .pypirc .netrc
        .envrc"""
    assert list(filter(is_source, names.split())) == []


def test_the_folders_of_tools_are_known_anywhere():
    names = """bower_components site-packages __pycache__ __pypackages__ htmlcov Pods DerivedData test-results
        playwright-report storybook-static cmake-build-debug a.dist-info _"""
    assert {kind(name) for name in names.split()} == {Folder.TOOLS}
    assert {kind(name) for name in (".circleci", ".devcontainer", ".storybook", ".husky", ".config")} == {Folder.SOURCE}
    marks = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "config.status", "conda-meta", "PG_VERSION")
    assert {kind_by_entries(Folder.SOURCE, [name]) for name in marks} == {Folder.TOOLS}


def test_output_lies_at_the_root_or_beside_a_manifest():
    outputs = "build dist out target obj coverage vendor deps _site tmp generated"
    assert {kind(name, at_root=True) for name in outputs.split()} == {Folder.OUTPUT}
    manifests = """package.json composer.json pyproject.toml setup.py conf.py Cargo.toml go.mod pom.xml build.gradle
        Gemfile mix.exs pubspec.yaml Makefile CMakeLists.txt shop.csproj"""
    assert {kind("build", [name]) for name in manifests.split()} == {Folder.OUTPUT}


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
