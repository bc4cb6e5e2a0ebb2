"""Failures that the base has too."""

import shutil

import pytest

from foundry_gh.core.policy import Policy
from foundry_gh.core.run import Outcome
from foundry_gh.core.run_spec import TranscriptEntry
from tests.execute.test_execute import Shop, rule, write

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
RED = Policy(verify=('test -e mended || { echo "Error: no database in $PWD"; exit 1; }',))
BUILD = rule("building", write("new.py"))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Shop(tmp_path)


def transcript(shop):
    return "\n".join(entry.text for entry in shop.heard if isinstance(entry, TranscriptEntry))


def test_a_check_that_fails_on_the_base_too_costs_two_turns_and_then_none_until_it_passes(shop):
    first = shop.run(BUILD, policy=RED)
    assert (first.outcome, shop.changed(first), len(shop.prompts())) == (Outcome.BLOCKED, ["new.py"], 2)
    assert "Error: no database" in first.error and ".foundry.yml" in first.error and first.base_failure.recheck

    again = {"policy": RED, "carry": first.commit, "recheck_base": True}
    assert (shop.run(BUILD, **again).outcome, len(shop.prompts())) == (Outcome.BLOCKED, 2)
    shop.push("main", {"mended": ""})
    done = shop.run(rule("building"), **again)
    assert (done.outcome, shop.changed(done)) == (Outcome.DONE, ["new.py"])


def test_a_task_that_mends_the_base_step_by_step_never_waits_for_it(shop):
    policy = Policy(verify=("cat tries; test $(wc -l < tries) = 3",))
    result = shop.run(rule("JSON", {"run": "echo again >> tries"}), policy=policy)
    assert result.outcome is Outcome.DONE and "main itself" not in transcript(shop)


def test_a_task_that_a_person_sent_on_gets_every_repair(shop):
    result = shop.run(BUILD, policy=RED, despite_base=True)
    assert (result.outcome, len(shop.prompts())) == (Outcome.BLOCKED, 4)


def test_a_hook_that_cannot_run_stops_the_task_after_one_turn(shop):
    hook = shop.repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nno-such-linter\n")
    hook.chmod(0o755)
    result = shop.run(BUILD)
    assert (result.outcome, len(shop.prompts())) == (Outcome.BLOCKED, 1)
    assert "pre-commit hook" in result.error and "no-such-linter" in result.error


def test_a_missing_program_is_found_before_any_turn(shop):
    result = shop.run(BUILD, policy=Policy(verify=("CI=1 true", "./new-script", "no-such-linter .")))
    assert result.outcome is Outcome.BLOCKED and "no-such-linter: not found" in result.error
    assert not (shop.journal / "journal.jsonl").exists()


def test_a_failed_setup_keeps_its_whole_output_and_quotes_the_cause(shop):
    result = shop.run(policy=Policy(setup=("printf 'Error: no %s\\n' compiler; seq 100000; false",)))
    assert "Error: no compiler" in result.error
    assert "Error: no compiler\n1\n2\n" in transcript(shop) and "\n100000" in transcript(shop)
