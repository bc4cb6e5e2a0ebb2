"""The wizard's offer of a first `.foundry.yml` and AGENTS.md, which hold only commands that were seen to pass."""

from collections.abc import Iterable
from functools import partial

import yaml

from foundry_gh.cli.common import say, say_doctor_results, say_progress
from foundry_gh.cli.setup.dialogue import Dialogue
from foundry_gh.cli.setup.folder import Stack
from foundry_gh.cli.setup.stack import detect, make_targets
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import listed
from foundry_gh.engine.context import Engine
from foundry_gh.execute.step import Step
from foundry_gh.install.propose import propose
from foundry_gh.install.rehearse import open_rehearsal, result_of, valid_policy
from foundry_gh.operations.specs import ResolvedRepo
from foundry_gh.prompts import render
from foundry_gh.workspace.clone import Clone

_GUIDES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md")
_POLICY = ".foundry.yml"
_HEADER = "# Foundry runs `setup` in a new worktree, and `verify` before it pushes. Both run in the sandbox.\n"


def _fetch_files(engine: Engine, resolved: ResolvedRepo) -> tuple[Clone, str, list[str]]:
    """Return the clone, the tip of the default branch, and its files."""
    repo = resolved.repo
    clone = engine.clone(repo, resolved.project.checkout)
    if not (tip := clone.fetch(repo.default_branch).get(repo.default_branch)):
        raise FoundryError(f"{repo.name} has no commits. Push one first.")
    return clone, tip, clone.files(tip)


def _missing(paths: list[str]) -> list[str]:
    guide = [] if any(name in paths for name in _GUIDES) else ["AGENTS.md"]
    return guide + ([] if _POLICY in paths else [_POLICY])


def missing_starter_files(engine: Engine, resolved: ResolvedRepo) -> list[str]:
    _, _, paths = _fetch_files(engine, resolved)
    return _missing(paths)


def offer_starter_files(dialogue: Dialogue, resolved: ResolvedRepo, wanted: list[str], answer: bool | None) -> None:
    engine, repo = dialogue.engine, resolved.repo
    if not wanted:
        say(f"{repo.name} has its guide and its {_POLICY}. To try them: foundry rehearse {repo.name}")
        return
    question = f"Try the repo's commands, and open a PR that adds {listed(wanted)} to {repo.name}?"
    if not dialogue.agree(question, answer, default=True):
        return

    # The repos before this one may have taken minutes.
    clone, tip, paths = _fetch_files(engine, resolved)
    wanted = [name for name in wanted if name in _missing(paths)]
    stacks = detect(paths, partial(clone.read, tip))
    names = list(dict.fromkeys(stack.name for stack in stacks))
    targets = make_targets(clone.read(tip, "Makefile") or "") & {"lint", "test"}
    if (policy := valid_policy(engine, resolved)).verify:
        stacks, targets = [Stack("", policy.setup, policy.verify)], set()
    passed = _what_passes(engine, resolved, stacks, targets) if stacks or targets else Stack("")
    setup, verify = list(passed.setup), [*passed.lint, *passed.test]
    if stacks and not (setup or verify):
        # A guide with no commands would stay so, since the wizard never rewrites one.
        say(
            f"No command passes, so nothing is proposed. Mend what is shown and run this again, or write a {_POLICY} "
            f"and try it: foundry rehearse {repo.name} --policy {_POLICY}"
        )
        return
    files = {}
    if "AGENTS.md" in wanted:
        files["AGENTS.md"] = render(
            "AGENTS", name=repo.name, stacks=names, setup=setup, test=passed.test, lint=passed.lint
        )
    if _POLICY in wanted and (setup or verify):
        files[_POLICY] = _HEADER + yaml.safe_dump({"setup": setup, "verify": verify}, width=1000)
    if _POLICY in wanted and not passed.test:
        say(
            f"No test command passes, so Foundry would push untested work. Put one under `verify` in {_POLICY}, "
            f"and try it: foundry rehearse {repo.name} --policy {_POLICY}"
        )
    if files:
        body = f"Tells coding agents how to work here. Foundry ran each command on {tip[:7]}, and it passed."
        say(f"Review and merge {propose(engine, resolved, files, f'chore: add {listed(files)}', body)}")


def _what_passes(engine: Engine, resolved: ResolvedRepo, stacks: list[Stack], targets: set[str]) -> Stack:
    def passing(steps: Iterable[Step]) -> tuple[str, ...]:
        passed = []
        for step in steps:
            say_doctor_results([result_of(engine, resolved, step)])
            if step.status:
                say("It is left out.")
            else:
                passed.append(step.name)
        return tuple(passed)

    with open_rehearsal(engine, resolved, valid_policy(engine, resolved), say_progress) as rehearsal:

        def checks(target: str, commands: list[str]) -> tuple[str, ...]:
            """The Makefile's target is the repo's own word, and stands for all of its stacks."""
            by_make = passing(rehearsal.verify([f"{activation}make {target}"])) if target in targets else ()
            return by_make or passing(rehearsal.verify(commands))

        ready = [stack for stack in stacks if passing(rehearsal.set_up(stack.setup)) == stack.setup]
        activation = "".join(stack.activation for stack in ready)
        passed = Stack(
            "",
            setup=tuple(command for stack in ready for command in stack.setup),
            lint=checks("lint", [command for stack in ready for command in stack.lint]),
            test=checks("test", [command for stack in ready for command in stack.test]),
        )
        # `setup` may have installed commit hooks, which every task would have to pass.
        say_doctor_results([result_of(engine, resolved, step) for step in rehearsal.hooks()])
        return passed
