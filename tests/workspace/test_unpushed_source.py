import os

from foundry_gh.workspace import unpushed


def test_ignored_source_is_found_also_in_a_nested_repo_and_what_tools_made_is_not(project):
    start = project.push({".gitignore": "lib/\nbuild/\nenv/\nnode_modules/\n*.gen.py\nlocal.py\n", "src/a.ts": "1\n"})
    project.write({"local.py": "mine\n"}, project.checkout)
    tree = project.tree(copy=("local.py",))
    tree.prepare("foundry/task", start)
    with unpushed.running_tools(tree):
        project.write({"api.gen.py": "1\n"})
    tools = [
        "api.gen.py",
        "lib/a.js",
        "build/lib/a.py",
        "env/pyvenv.cfg",
        "env/a.py",
        "node_modules/a/b.js",
        "lib/a.log",
    ]
    source = ["nested/lib/b.py", "src/build/steps.py", "web/lib/util.py"]
    project.write(dict.fromkeys([*tools, *source, "nested/a.py"], "2\n"))
    project.git("init", cwd=project.path / "nested")
    commit = tree.commit("Work", finished=True)

    assert project.changed(commit) == {"nested/a.py": "A"}
    assert unpushed.find(tree, commit) == source


def test_source_is_found_by_what_it_holds_whatever_its_folder_is_called(project):
    start = project.push({".gitignore": "bin/\nlogs\ncache/\nlib/\ndist/\ncoverage/\nreports/\ntarget/\n"})
    tree = project.tree()
    tree.prepare("foundry/task", start)
    source = ["cache/backends/redis.py", "cache/store.py", "logs/logger.go", "web/lib/Index.cshtml", "web/lib/a.prisma"]
    output = ["cache/rates/a.json", "logs/app.log", "coverage/lcov-report/a.js", "reports/a.html", "reports/js/a.js"]
    output += ["target/surefire-reports/a.xml", "target/generated-sources/A.java", "target/a.pom"]
    project.write(dict.fromkeys([*source, *output], "2\n"))
    project.write({"bin/migrate": "#!/bin/sh\n", "bin/shop": "ELF\0", "dist/cli.js": "#!/usr/bin/env node\n"})
    os.mkfifo(project.path / "web/lib/a.pipe")
    assert unpushed.find(tree, start) == ["bin/migrate", *source]


def test_edits_in_a_submodule_and_ignored_source_come_back_in_a_new_worktree(project):
    library = type(project)(project.root, "library")
    library.push({"lib.c": "int x;\n", "old.c": "\n", "same.c": "\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "../library.git", "vendor/x")
    start = project.push({".gitignore": "lib/\n"})
    tree = project.tree()
    tree.prepare("foundry/task", start)
    assert unpushed.keep(tree, start) is None
    edits = {"lib/a.py": "1\n", "vendor/x/lib.c": "int y;\n", "vendor/x/new.c": "2\n", "vendor/x/old.c": None}
    project.write({**edits, "vendor/x/__pycache__/a.pyc": ""})
    kept = unpushed.keep(tree, start)
    assert kept.paths == tuple(edits)

    tree.remove()
    tree.prepare("foundry/task", start)
    unpushed.restore(tree, kept, stale=False)
    assert (project.path / "vendor/x/lib.c").read_text() == "int y;\n"
    again = unpushed.keep(tree, start)
    assert again.paths == kept.paths and project.clone.tree_of(again.commit) == project.clone.tree_of(kept.commit)
