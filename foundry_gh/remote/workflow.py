"""A run's workflow: one activity, and a history that both ends read as their mailbox. Any worker hosts it."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from foundry_gh.remote.wire import Ticket, decode

NAME = QUEUE = "foundry-run"
HANDED_BACK = "handed back"
OVERTIME = 900
"""For fetching the job and sending the work home."""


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
        """A worker waits on all its agents' queues at once, so it may be given a run just after its last slot went."""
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

    @workflow.signal
    def letter(self, parcel: bytes) -> None:
        """For the controller."""

    @workflow.signal
    def message(self, parcel: bytes) -> None:
        """For the worker."""
