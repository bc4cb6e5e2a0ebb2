import pytest

from foundry_gh.core.files.source import is_compiled, is_marked_by_a_tool, is_source_file, is_tools_folder


@pytest.mark.parametrize("name", ["util.py", "App.TSX", "main.c", "schema.sql", "data.json", "Makefile", "a.d.ts"])
def test_code_docs_and_settings_are_source(name):
    assert is_source_file(name)


@pytest.mark.parametrize(
    "name", ["a.pyc", "a.o", "a.log", ".env", "a.min.js", "a_pb2.py", "coverage.xml", "settings.local.json", "a.js.map"]
)
def test_what_programs_write_is_not(name):
    assert not is_source_file(name)


@pytest.mark.parametrize(
    ("name", "beside", "at_root", "tools"),
    [
        ("node_modules", [], False, True),
        (".venv", [], False, True),
        ("shop.egg-info", [], False, True),
        (".github", [], True, False),
        ("lib", ["package.json"], True, False),
        ("build", [], True, True),
        ("dist", ["a.js", "package.json"], False, True),
        ("build", ["__init__.py"], False, False),
    ],
)
def test_a_folder_is_a_tools_by_its_name_and_place(name, beside, at_root, tools):
    assert is_tools_folder(name, beside, at_root=at_root) is tools


@pytest.mark.parametrize(("entry", "marked"), [("pyvenv.cfg", True), ("a-1.dist-info", True), ("setup.cfg", False)])
def test_a_folder_is_a_tools_by_what_it_holds(entry, marked):
    assert is_marked_by_a_tool(["a.py", entry]) is marked


@pytest.mark.parametrize(
    ("name", "compiled"),
    [
        ("a.js", True),
        ("a.d.ts", True),
        ("b.css", True),
        ("c.js", True),
        ("a.css", False),
        ("b.js", False),
        ("a.py", False),
    ],
)
def test_a_file_with_an_original_or_a_source_map_is_compiled(name, compiled):
    assert is_compiled(name, ["c.js.map"], ["a.ts", "b.scss"]) is compiled
