"""Every request to Temporal, as blocking calls that any thread may make."""

import asyncio
import atexit
import re
import threading
import time
import uuid
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple, Self, TypeVar

import msgspec
from temporalio.api.enums.v1 import TaskQueueType, TimeoutType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice import v1
from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig
from temporalio.worker import Worker

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.settings import Settings
from foundry_gh.core.text import one_line
from foundry_gh.remote import workflow
from foundry_gh.remote.wire import MESSAGE_SIGNAL, PROGRESS_SIGNAL, Blob, Offer, Ticket, decode, encode

T = TypeVar("T")
INLINE_BYTES = 4000
PIECE_BYTES = 500_000
BLOB_LIFETIME = timedelta(days=30)
PRESENCE_QUEUE = "foundry-workers"
PRESENCE_SECONDS = 60
_TIMEOUT = timedelta(seconds=60)
_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\]):\d+")


class Gone(FoundryError):
    """Temporal has no such workflow or activity, or it has ended."""


class HistoryEntry(NamedTuple):
    """An event in a run's workflow history that the controller or the worker acts on."""

    number: int
    kind: Literal["progress", "message", "result", "stop", "lost", "hung", "gone"]
    blob: bytes = b""


class Claim(NamedTuple):
    """A run that Temporal has given to this worker."""

    workflow: str
    token: bytes
    ticket: bytes


@cache
def _quiet_runtime() -> Runtime:
    """Make a runtime that does not log, since the SDK would print every retry of every call."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


def tls_for(settings: Settings) -> TLSConfig | None:
    paths = (settings.temporal_tls_ca, settings.temporal_tls_cert, settings.temporal_tls_key)
    try:
        ca, cert, key = (Path(path).expanduser().read_bytes() if path else None for path in paths)
    except OSError as error:
        raise FoundryError(f"Cannot read {error.filename}: {error.strerror}. Check TEMPORAL_TLS_*.") from None
    if _LOOPBACK.fullmatch(settings.temporal_address):
        return TLSConfig(ca, None, cert, key) if any(paths) else None
    if not (settings.temporal_api_key or (cert and key)):
        raise FoundryError(
            f"{settings.temporal_address} is not on this machine, and whoever reaches it can run code on your workers. "
            "Set TEMPORAL_API_KEY, or TEMPORAL_TLS_CERT and TEMPORAL_TLS_KEY."
        )
    return TLSConfig(ca, None, cert, key)


class TemporalClient:
    """A blocking client for Temporal. Call `connect` before anything else."""

    def __init__(self, settings: Settings) -> None:
        self._address = settings.temporal_address
        self._namespace = settings.temporal_namespace
        self._tls = tls_for(settings) or False
        self._api_key = settings.temporal_api_key or None
        self._loop = asyncio.new_event_loop()

    def connect(self) -> Self:
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        connecting = Client.connect(
            self._address, namespace=self._namespace, tls=self._tls, api_key=self._api_key, runtime=_quiet_runtime()
        )
        try:
            self._client = self._wait(connecting)
        except FoundryError:
            self._loop.call_soon_threadsafe(self._loop.stop)
            raise
        return self

    def _begin(self, call: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(call, self._loop)

    def _wait(self, call: Coroutine[Any, Any, T], timeout: timedelta = _TIMEOUT) -> T:
        try:
            return self._begin(asyncio.wait_for(call, timeout.total_seconds())).result()
        except (RPCError, RuntimeError, ValueError, TimeoutError) as error:
            kind = Gone if isinstance(error, RPCError) and error.status is RPCStatusCode.NOT_FOUND else Unreachable
            raise kind(f"Temporal at {self._address} is unreachable: {one_line(str(error), 200)}") from None

    def _call_service(self, method: str, timeout: timedelta = _TIMEOUT, **fields: Any) -> Any:
        """Make a request for which the SDK's client has no method of its own."""
        request = getattr(v1, f"{method.title().replace('_', '')}Request")(namespace=self._namespace, **fields)
        return self._wait(getattr(self._client.workflow_service, method)(request, timeout=timeout), 2 * timeout)

    def put(self, value: object) -> Blob:
        """Store a value of any size in Temporal.

        Each piece is the input of a workflow that never starts, so that no payload or history is ever large.
        """
        data = encode(value)
        name = uuid.uuid4().hex
        if len(data) <= INLINE_BYTES:
            return Blob(data)
        if len(data) > limits.BLOB_BYTES:
            raise FoundryError(f"More than {limits.BLOB_BYTES >> 20} MB cannot be sent. Make the change smaller.")
        offsets = range(0, len(data), PIECE_BYTES)
        for number, offset in enumerate(offsets):
            self._wait(
                self._client.start_workflow(
                    "foundry-parcel",
                    data[offset : offset + PIECE_BYTES],
                    id=f"foundry-parcel-{name}-{number}",
                    task_queue="foundry-parcels",
                    start_delay=BLOB_LIFETIME,
                    execution_timeout=timedelta(seconds=1),
                )
            )
        return Blob(name=name, pieces=len(offsets))

    def get(self, blob: Blob, kind: type[T]) -> T:
        histories = (self._wait(self._client.get_workflow_handle(id).fetch_history()) for id in _pieces(blob))
        inputs = (history.events[0].workflow_execution_started_event_attributes.input for history in histories)
        return decode(blob.data + b"".join(map(_data, inputs)), kind)

    def discard(self, blob: Blob) -> None:
        with suppress(FoundryError):  # What stays expires.
            for id in _pieces(blob):
                self._call_service("delete_workflow_execution", workflow_execution={"workflow_id": id})

    def start(self, id: str, ticket: Ticket) -> None:
        once = WorkflowIDReusePolicy.REJECT_DUPLICATE
        with suppress(WorkflowAlreadyStartedError):
            self._wait(
                self._client.start_workflow(
                    workflow.NAME, encode(ticket), id=id, task_queue=workflow.QUEUE, id_reuse_policy=once
                )
            )

    def send(self, id: str, signal: str, value: object) -> None:
        self._wait(self._client.get_workflow_handle(id).signal(signal, encode(self.put(value))))

    def cancel(self, id: str) -> None:
        with suppress(Gone):
            self._wait(self._client.get_workflow_handle(id).cancel())

    def follow(self, id: str, after: int, entries: SimpleQueue[HistoryEntry]) -> Future[None]:
        """Put the run's history on the queue as it grows, through any outage, until the future is cancelled."""

        async def read(seen: int) -> None:
            while True:
                try:
                    async for event in self._client.get_workflow_handle(id).fetch_history_events(wait_new_event=True):
                        if event.event_id > seen and (entry := _entry(event)):
                            entries.put(entry)
                        seen = max(seen, event.event_id)
                    break
                except RPCError as error:
                    if error.status is RPCStatusCode.NOT_FOUND:
                        break
                    await asyncio.sleep(1)
            entries.put(HistoryEntry(seen, "gone"))

        return self._begin(read(after))

    def host_workflows(self) -> Future[None]:
        """Run the workflows' code in this process until it ends."""

        async def make() -> Worker:
            return Worker(
                self._client,
                task_queue=workflow.QUEUE,
                workflows=[workflow.RunWorkflow],
                # How long other workers' runs are held up when this one dies.
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
            )

        worker = self._wait(make())
        atexit.register(lambda: wait([self._begin(worker.shutdown())], timeout=10))
        return self._begin(worker.run())

    def poll(self, queue: str, identity: str, seconds: float = 70) -> Claim | None:
        """Wait for a run on one queue.

        The SDK's own worker holds a slot for each queue that it waits on, so its slots could not be shared.
        """
        timeout = timedelta(seconds=seconds)
        task = self._call_service("poll_activity_task_queue", timeout, task_queue={"name": queue}, identity=identity)
        if not task.task_token:
            return None
        return Claim(task.workflow_execution.workflow_id, task.task_token, _data(task.input))

    def heartbeat(self, claim: Claim) -> None:
        self._wait(self._client.get_async_activity_handle(task_token=claim.token).heartbeat())

    def complete(self, claim: Claim, value: object) -> None:
        """Send the run's last report. Temporal refuses it once it has given the worker up."""
        handle = self._client.get_async_activity_handle(task_token=claim.token)
        self._wait(handle.complete(encode(self.put(value))))

    def hand_back(self, claim: Claim) -> None:
        handle = self._client.get_async_activity_handle(task_token=claim.token)
        self._wait(handle.fail(ApplicationError("No slot is free here.", type=workflow.HANDED_BACK)))

    def announce(self, offer: Offer) -> None:
        """Make this worker appear in `workers`.

        Temporal lists who has lately polled a queue, so a worker polls an empty one with its offer as its name.
        """
        self.poll(PRESENCE_QUEUE, msgspec.json.encode(offer).decode(), seconds=5)

    def workers(self) -> list[Offer]:
        kind = TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY
        queue = self._call_service(
            "describe_task_queue", timedelta(seconds=10), task_queue={"name": PRESENCE_QUEUE}, task_queue_type=kind
        )
        offers = {}
        for poller in sorted(queue.pollers, key=lambda poller: poller.last_access_time.ToNanoseconds()):
            with suppress(msgspec.DecodeError):
                if time.time() - poller.last_access_time.seconds < PRESENCE_SECONDS:
                    offer = msgspec.json.decode(poller.identity, type=Offer)
                    offers[offer.name] = offer
        return [offers[name] for name in sorted(offers)]


def _pieces(blob: Blob) -> list[str]:
    most = limits.BLOB_BYTES // PIECE_BYTES + 1
    return [f"foundry-parcel-{blob.name}-{number}" for number in range(min(blob.pieces, most))]


def _data(payloads: Any) -> bytes:
    return b"".join(payload.data for payload in payloads.payloads)


def _entry(event: HistoryEvent) -> HistoryEntry | None:
    name = event.WhichOneof("attributes") or ""
    attributes = getattr(event, name, None)
    number = event.event_id
    match name.removesuffix("_event_attributes"):
        case "workflow_execution_signaled" if attributes and attributes.signal_name == PROGRESS_SIGNAL:
            return HistoryEntry(number, "progress", _data(attributes.input))
        case "workflow_execution_signaled" if attributes and attributes.signal_name == MESSAGE_SIGNAL:
            return HistoryEntry(number, "message", _data(attributes.input))
        case "workflow_execution_cancel_requested":
            return HistoryEntry(number, "stop")
        case "activity_task_completed" if attributes:
            return HistoryEntry(number, "result", _data(attributes.result))
        case "activity_task_timed_out" if attributes:
            silent = attributes.failure.timeout_failure_info.timeout_type == TimeoutType.TIMEOUT_TYPE_HEARTBEAT
            return HistoryEntry(number, "lost" if silent else "hung")
        case "activity_task_failed" if (
            attributes and attributes.failure.application_failure_info.type != workflow.HANDED_BACK
        ):
            return HistoryEntry(number, "lost")
    return None
