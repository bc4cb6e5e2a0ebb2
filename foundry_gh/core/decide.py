"""The one decision: the first rule that applies says what a task's state is and what happens next."""

from collections.abc import Callable

from msgspec.structs import replace

from foundry_gh.core.case import Case
from foundry_gh.core.decision import Decision
from foundry_gh.core.retries import with_backoff
from foundry_gh.core.rules import (
    asking,
    drafts,
    ending,
    fixing,
    listening,
    merging,
    preparing,
    racing,
    reviewing,
    writing,
)
from foundry_gh.core.run import Purpose
from foundry_gh.core.task import State

_USUAL_COMMANDS = {
    State.QUEUED: "check",
    State.RUNNING: "logs -f",
    State.REVIEWING: "check",
    State.READY: "merge",
    State.ATTENTION: "nudge",
    State.MERGED: "cleanup",
    State.CLOSED: "respawn",
}

RULES: tuple[Callable[[Case], Decision | None], ...] = (
    ending.close_the_pr_of_a_closed_task,
    ending.go_on_with_a_reopened_pr,
    asking.hear_a_reply,
    ending.stay_ended,
    ending.see_the_merge,
    ending.go_on_without_the_issue,
    merging.leave_the_merge_queue,
    ending.stop_when_called_off,
    ending.obey_a_halt,
    ending.pin_again_on_a_fresh_label,
    listening.pass_on_remarks,
    ending.stay_killed,
    ending.stop_a_hung_run,
    ending.need_a_valid_policy,
    ending.follow_a_renamed_default_branch,
    preparing.run_a_read_only_task,
    asking.post_the_agents_message,
    fixing.steer_failures_into_the_fix,
    racing.run_the_race,
    writing.let_the_agent_work,
    asking.go_on_after_a_reply,
    asking.end_as_answered,
    asking.wait_for_a_reply,
    writing.publish_finished_work,
    writing.retry_a_failed_run,
    preparing.wait_for_dependencies,
    preparing.design_first,
    writing.write_tests_first,
    racing.start_a_race,
    writing.build,
    writing.open_the_pr,
    fixing.carry_out_a_steer,
    reviewing.wait_for_github_to_show_the_push,
    reviewing.assess_a_new_head,
    reviewing.stop_reviews_of_an_old_head,
    reviewing.post_what_runs_said,
    reviewing.show_acceptance,
    reviewing.flag_missing_screenshots,
    fixing.resolve_a_conflict,
    merging.outwait_a_false_conflict,
    reviewing.rerun_before_believing,
    fixing.fix_while_ci_runs,
    reviewing.wait_for_the_whole_round,
    fixing.obey_people,
    reviewing.name_a_missing_reviewer,
    reviewing.wait_for_a_red_base,
    fixing.fix_the_round,
    reviewing.name_stuck_ci,
    fixing.name_an_unmendable_check,
    fixing.list_what_is_left,
    merging.follow_the_merge_queue,
    drafts.mark_own_draft_ready,
    merging.settle_threads,
    merging.wait_for_people,
    preparing.hold_the_merge_for_dependencies,
    merging.wait_until_github_knows,
    merging.update_only_the_oldest,
    merging.name_what_github_blocks_on,
    merging.notice_a_new_base,
    merging.be_ready,
)


def decide(case: Case) -> Decision:
    decision = next(decision for rule in RULES if (decision := rule(case)))
    decision = _with_wait_for_a_worker(case, decision)
    decision = with_backoff(case, _with_doubt(case, decision))
    decision = listening.with_word_of_what_waits(case, decision)
    command = decision.command or case.command(_USUAL_COMMANDS[decision.state])
    return replace(decision, gates=decision.gates or case.gates, command=command)


def _with_wait_for_a_worker(case: Case, decision: Decision) -> Decision:
    if decision.action or decision.state is State.ATTENTION:
        return decision
    for run in case.history.live:
        if run.remote and run.remote.waiting and run.request.purpose is not Purpose.ASK:
            return replace(decision, reason=run.remote.waiting)
    return decision


def _with_doubt(case: Case, decision: Decision) -> Decision:
    if not case.snapshot.unreadable or decision.state is not State.READY:
        return decision
    # The fault itself has been told, once for all tasks.
    reason = f"Foundry cannot see whether it is still ready. {case.snapshot.unreadable}"
    return Decision(State.ATTENTION, reason, command=case.command("check"), quiet=True)
