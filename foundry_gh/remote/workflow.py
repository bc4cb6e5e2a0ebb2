"""A run's workflow: one activity, and a history through which both ends exchange messages. Any worker hosts it."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from foundry_gh.remote.wire import MESSAGE_SIGNAL, PROGRESS_SIGNAL, Ticket, decode

NAME = QUEUE = "foundry-run"
HANDED_BACK = "handed back"
OVERTIME = 900
"""Seconds allowed for fetching the job and sending the work back."""


@workflow.defn(name=NAME, sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, ticket: bytes) -> None:
        def cancelled() -> bool:
            return workflow.cancellation_reason() is not None

        with suppress(asyncio.CancelledError):
            while not cancelled() and await self._handed_back(ticket):
                pass
            # Temporal deletes a closed workflow after a day or so, and the controller may sleep for longer.
            await workflow.wait_condition(cancelled)

    async def _handed_back(self, data: bytes) -> bool:
        """Offer the run to the workers, and tell whether one handed it back.

        A worker polls all its agents' queues at once, so it may be given a run just after its last slot went.
        """
        ticket = decode(data, Ticket)
        try:
            await workflow.execute_activity(
                "execute",
                data,
                task_queue=ticket.queue,
                priority=Priority(ticket.priority),
                start_to_close_timeout=timedelta(seconds=ticket.timeout + OVERTIME),
                heartbeat_timeout=timedelta(seconds=ticket.lost_after),
                retry_policy=RetryPolicy(maximum_attempts=1),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
        except ActivityError as error:
            return isinstance(error.cause, ApplicationError) and error.cause.type == HANDED_BACK
        return False

    @workflow.signal(name=PROGRESS_SIGNAL)
    def progress(self, blob: bytes) -> None:
        """Put a worker's progress report in the history, where the controller reads it."""

    @workflow.signal(name=MESSAGE_SIGNAL)
    def message(self, blob: bytes) -> None:
        """Put a message for the agent in the history, where the worker reads it."""
