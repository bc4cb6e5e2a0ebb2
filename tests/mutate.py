"""Break `foundry_gh/core` in one place at a time, and see whether `tests/rules` notices.

The mutations are mutmut's. Its runner is not used, because it leaves out decorated functions and all that is
outside a function, which here means most properties and every pattern. No file is changed or written.
"""

import argparse
import os
import re
import signal
import sys
from collections import Counter
from importlib.machinery import SourceFileLoader
from multiprocessing import get_context
from multiprocessing.connection import wait
from pathlib import Path

import libcst as cst
import libcst.matchers as m
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

CORE = Path("foundry_gh/core").resolve()
TESTS = Path("tests/rules")
LEAST_SHARE = 0.9
MOST_CPU_SECONDS = 20
PYTEST = ["-x", "-q", "--noconftest", "--assert=plain", "--tb=no", "-p", "no:cacheprovider"]
SLOW_TABLES = (TESTS / "test_markdown.py", TESTS / "test_text.py")
"""These take longer than all the others together, so they run only for their own modules."""
DOCSTRING = m.Expr(m.SimpleString() | m.ConcatenatedString())


def drop_a_branch(string):
    """Make each alternative of a regular expression, in turn, one that never matches."""
    if "r" not in string.prefix:
        return
    text = string.value
    for bar in re.finditer(r"\\.|\[(?:\\.|[^\]])*\]|(\|)", text):
        if bar[1]:
            yield string.with_changes(value=f"{text[: bar.start()]}(?!){text[bar.start() :]}")
            yield string.with_changes(value=f"{text[: bar.end()]}(?!){text[bar.end() :]}")


OPERATORS = [*mutation_operators, (cst.SimpleString, "branch", drop_a_branch)]


def mutations(node):
    """Yield each part of the code with what could stand in its place."""
    if isinstance(node, cst.Annotation | cst.Import | cst.ImportFrom) or m.matches(node, DOCSTRING):
        return
    for kind, _, operator in OPERATORS:
        if isinstance(node, kind):
            yield from ((node, changed) for changed in operator(node))
    for child in node.children:
        yield from mutations(child)


def run_tests(path, tree, mutation):
    """In a process of its own, import the mutant in place of the file, and exit as pytest does."""
    # This ends a mutant that loops for ever. By the wall clock, a busy machine would end survivors too.
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    if mutation:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(1, 2)
        source, get_code = tree.deep_replace(*mutation).code, SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda loader, name: (
            compile(source, path, "exec") if loader.path == str(path) else get_code(loader, name)
        )
    # Most mutants fall to their module's own table, which is much quicker to collect than all of them.
    own = TESTS / f"test_{path.stem}.py"
    if own.exists() and (failure := pytest.main([*PYTEST, str(own)])):
        os._exit(failure)
    os._exit(pytest.main([*PYTEST, str(TESTS), *(f"--ignore={file}" for file in (own, *SLOW_TABLES))]))


def start(*arguments):
    process = get_context("fork").Process(target=run_tests, args=arguments)
    process.start()
    return process


def outcomes(path, tree, jobs):
    """Yield each mutation of a file, and whether the tests noticed it."""
    waiting, running = list(mutations(tree)), {}
    while waiting or running:
        while waiting and len(running) < jobs:
            mutation = waiting.pop(0)
            process = start(path, tree, mutation)
            running[process.sentinel] = process, mutation
        for sentinel in wait(running):
            process, mutation = running.pop(sentinel)
            process.join()
            yield mutation, process.exitcode != 0


def difference(tree, mutation):
    before, after = (" ".join(tree.code_for_node(node).split()) for node in mutation)
    differs_at = next((at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), len(after))
    begin = max(0, differs_at - 25)
    return f"{before[begin : begin + 70]}  ->  {after[begin : begin + 70]}"


def main():
    files = {path.relative_to(CORE).with_suffix("").as_posix(): path for path in sorted(CORE.rglob("*.py"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="such as trust or rules/merging; all of them if none is named")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if unknown := [name for name in options.modules if name not in files]:
        parser.error(f"core has no {', '.join(unknown)}. Choose from {', '.join(files)}.")

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.stdout.reconfigure(line_buffering=True)
    unchanged = start(CORE, None, None)
    unchanged.join()
    if unchanged.exitcode:
        sys.exit(f"{TESTS} fails with no mutation. Mend that first.")

    total = Counter()
    for name in options.modules or files:
        wrapper, count = MetadataWrapper(cst.parse_module(files[name].read_text(encoding="utf-8"))), Counter()
        positions = wrapper.resolve(PositionProvider)
        for mutation, killed in outcomes(files[name], wrapper.module, options.jobs):
            count[killed] += 1
            if not killed:
                line = positions[mutation[0]].start.line
                print(f"  survived {name}.py:{line}  {difference(wrapper.module, mutation)}")
        print(f"{name}: {count[True]} of {count.total()} killed")
        total += count
    share = total[True] / total.total() if total else 1
    print(f"{total[True]} of {total.total()} mutants killed: {share:.1%}. The least that passes is {LEAST_SHARE:.0%}.")
    sys.exit(share < LEAST_SHARE)


if __name__ == "__main__":
    main()
