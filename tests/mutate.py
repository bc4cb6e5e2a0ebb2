"""Break `foundry_gh/core` in one place at a time, and see whether `tests/rules` notices.

The mutations are mutmut's. Its runner is not used, because it leaves out decorated functions and all that is
outside a function, which here means most properties and every pattern. No file is changed or written.

The tests are imported once. Each mutant gets a forked process, where a changed function is swapped in and the tests
are called. Any other change needs everything imported afresh, which is slower.
"""

import argparse
import functools
import gc
import importlib
import itertools
import os
import random
import re
import signal
import sys
from collections import ChainMap, Counter
from importlib.machinery import SourceFileLoader
from multiprocessing import get_context
from multiprocessing.connection import wait
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

import libcst as cst
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

CORE = Path("foundry_gh/core").resolve()
TESTS = Path("tests/rules").resolve()
LEAST_SHARE = 0.9
MOST_CPU_SECONDS = 10
PARAM = type(pytest.param())
TABLES = sorted(TESTS.glob("test_*.py"))
SLOW_TABLES = (TESTS / "test_markdown.py", TESTS / "test_text.py")
"""These take longer than all the others together, so they run only for the modules that they test."""
TESTED_SLOWLY = ("code_spans", "markdown", "text", "trust")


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


def _is_docstring(node):
    return isinstance(node, cst.Expr) and isinstance(node.value, cst.SimpleString | cst.ConcatenatedString)


def mutations(node):
    """Yield each part of the code with what could stand in its place."""
    if isinstance(node, cst.Annotation | cst.Import | cst.ImportFrom) or _is_docstring(node):
        return
    for kind, _, operator in OPERATORS:
        if isinstance(node, kind):
            yield from ((node, changed) for changed in operator(node))
    for child in node.children:
        yield from mutations(child)


class Mutant(NamedTuple):
    module: str
    tree: cst.Module
    statement: cst.BaseStatement
    function: str
    """The qualified name of the function whose body it changes, if there is one."""
    before: cst.CSTNode
    after: cst.CSTNode

    @property
    def path(self):
        return str(CORE / f"{self.module}.py")

    def compiled(self):
        changed = self.statement.deep_replace(self.before, self.after)
        body = [changed if statement is self.statement else statement for statement in self.tree.body]
        return compile(self.tree.with_changes(body=body).code, self.path, "exec")

    def difference(self):
        before, after = (" ".join(self.tree.code_for_node(node).split()) for node in (self.before, self.after))
        differs_at = next((at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), len(after))
        begin = max(0, differs_at - 25)
        return f"{before[begin : begin + 70]}  ->  {after[begin : begin + 70]}".strip()

    def line(self):
        return positions(self.tree)[self.before].start.line


@functools.cache
def positions(tree):
    return MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)


def bodies(statement, prefix=""):
    """Yield the qualified name and the body of each outermost function."""
    if isinstance(statement, cst.FunctionDef):
        yield prefix + statement.name.value, statement.body
    elif isinstance(statement, cst.ClassDef):
        for member in statement.body.body:
            yield from bodies(member, f"{prefix}{statement.name.value}.")


def nodes(node):
    yield node
    for child in node.children:
        yield from nodes(child)


def mutants_of(module):
    tree = cst.parse_module((CORE / f"{module}.py").read_text(encoding="utf-8"))
    for statement in tree.body:
        owners = {node: name for name, body in bodies(statement) for node in nodes(body)}
        for before, after in mutations(statement):
            yield Mutant(module, tree, statement, owners.get(before, ""), before, after)


def code_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from code_in(constant)


@functools.cache
def tables_for(module):
    """The files that may notice a change to this module, the likeliest first."""
    own, imported = f"test_{Path(module).name}", f"core.{module.replace('/', '.')} import"
    files = [file for file in TABLES if file not in SLOW_TABLES or module in TESTED_SLOWLY]
    return sorted(
        files,
        key=lambda file: (
            file.stem != own,
            file.stem != "test_records",
            file in SLOW_TABLES,
            imported not in file.read_text(encoding="utf-8"),
        ),
    )


@functools.cache
def tests_in(file):
    """Each row of each table, ready to call. Running them through pytest would cost more than the rows do."""
    tests = []
    for name, test in vars(importlib.import_module(f"tests.rules.{file.stem}")).items():
        if name.startswith("test_") and callable(test):
            tables = [rows(*mark.args) for mark in getattr(test, "pytestmark", ())]
            tests += [functools.partial(test, **ChainMap(*row)) for row in itertools.product(*tables)]
    return tests


def rows(names, values):
    names = re.findall(r"\w+", names) if isinstance(names, str) else names
    whole = (row if isinstance(row, PARAM) else pytest.param(*row if len(names) > 1 else [row]) for row in values)
    return [dict(zip(names, row.values, strict=True)) for row in whole]


def run_tests(files):
    for file in files:
        for test in tests_in(file):
            test()


def forget_imports():
    tests_in.cache_clear()
    for name in [name for name in sys.modules if name.startswith(("foundry_gh", "tests."))]:
        del sys.modules[name]


def swappable_functions():
    """Import the tests, and find the functions that can be changed under them. One that built a row cannot."""
    in_rows, folder = set(), str(TESTS)

    def note_call(frame, event, _):
        if event == "call" and frame.f_back and frame.f_back.f_code.co_filename.startswith(folder):
            in_rows.add(frame.f_code)

    sys.setprofile(note_call)
    for file in TABLES:
        tests_in(file)
    sys.setprofile(None)
    found = (each for each in gc.get_objects() if type(each) is FunctionType and each.__code__ not in in_rows)
    return {(each.__code__.co_filename, each.__code__.co_qualname): each for each in found}


def attempt(mutant, functions):
    """In a process of its own, fail if the tests do."""
    # This ends a mutant that loops for ever. By the wall clock, a busy machine would end survivors too.
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    code, get_code = mutant.compiled(), SourceFileLoader.get_code
    if function := functions.get((mutant.path, mutant.function)):
        function.__code__ = next(each for each in code_in(code) if each.co_qualname == mutant.function)
    else:
        forget_imports()
        SourceFileLoader.get_code = lambda loader, name: code if loader.path == mutant.path else get_code(loader, name)
    try:
        run_tests(tables_for(mutant.module))
    except BaseException:
        os._exit(1)


def run_unchanged():
    run_tests(TABLES)
    forget_imports()
    run_tests(tables_for("case"))


def start(target, *arguments):
    process = get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


def outcomes(mutants, functions, jobs):
    """Yield each mutant, and whether the tests noticed it."""
    waiting, running = list(mutants), {}
    while waiting or running:
        while waiting and len(running) < jobs:
            mutant = waiting.pop(0)
            tables_for(mutant.module)
            process = start(attempt, mutant, functions)
            running[process.sentinel] = process, mutant
        for sentinel in wait(running):
            process, mutant = running.pop(sentinel)
            process.join()
            yield mutant, process.exitcode != 0


def chosen_mutants():
    modules = [path.relative_to(CORE).with_suffix("").as_posix() for path in sorted(CORE.rglob("*.py"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="such as trust or rules/merging; all of them if none is named")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--survivors", type=Path, metavar="LOG", help="only those that survived in this earlier output")
    parser.add_argument("--sample", type=int, metavar="N", help="only so many, drawn at random, for an estimate")
    parser.add_argument("--seed", type=int, default=1, help="of the sample")
    options = parser.parse_args()
    if unknown := [name for name in options.modules if name not in modules]:
        parser.error(f"core has no {', '.join(unknown)}. Choose from {', '.join(modules)}.")
    modules = options.modules or modules
    if options.survivors:
        # Lines move, so a survivor is known by its module and its difference.
        listed = set(re.findall(r"survived (\S+)\.py:\d+ +(.*\S)", options.survivors.read_text(encoding="utf-8")))
        modules = [module for module in modules if module in dict(listed)]
    mutants = [mutant for module in modules for mutant in mutants_of(module)]
    if options.survivors:
        mutants = [mutant for mutant in mutants if (mutant.module, mutant.difference()) in listed]
    if options.sample and options.sample < len(mutants):
        print(f"Drawing {options.sample} of {len(mutants)} mutants, with seed {options.seed}.")
        mutants = random.Random(options.seed).sample(mutants, options.sample)
    return mutants, options.jobs


def main():
    sys.stdout.reconfigure(line_buffering=True)
    gc.disable()  # Collecting would copy this whole process into each fork.
    mutants, jobs = chosen_mutants()
    SourceFileLoader.get_code = functools.cache(SourceFileLoader.get_code)
    functions = swappable_functions()
    unchanged = start(run_unchanged)
    unchanged.join()
    if unchanged.exitcode:
        sys.exit(f"{TESTS} fails with no mutation, or a test there needs more of pytest than `parametrize`.")

    tried, killed, planned = Counter(), Counter(), Counter(mutant.module for mutant in mutants)
    for mutant, noticed in outcomes(mutants, functions, jobs):
        module = mutant.module
        tried[module] += 1
        killed[module] += noticed
        if not noticed:
            print(f"  survived {module}.py:{mutant.line()}  {mutant.difference()}")
        if tried[module] == planned[module]:
            print(f"{module}: {killed[module]} of {tried[module]} killed")
    share = killed.total() / tried.total() if tried else 1
    print(
        f"{killed.total()} of {tried.total()} mutants killed: {share:.1%}. The least that passes is {LEAST_SHARE:.0%}."
    )
    sys.exit(share < LEAST_SHARE)


if __name__ == "__main__":
    main()
