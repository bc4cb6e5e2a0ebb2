"""A run's agent, started afresh for each turn so that nothing of it is alive while the worktree is read."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from foundry_gh.agents.conversation import Conversation, Turn
from foundry_gh.agents.hosts import own_hosts, telemetry_hosts
from foundry_gh.agents.launch import Launch, plan_launch
from foundry_gh.agents.relay import Relay
from foundry_gh.core.network import explanation
from foundry_gh.core.run import Message, MessageKind, Outcome, Session, Usage
from foundry_gh.core.run_spec import Progress, Working
from foundry_gh.execute.context import RunAborted, RunContext, agent_log, scratch_dir
from foundry_gh.prompts import Prompt
from foundry_gh.sandbox.network import Exits
from foundry_gh.workspace.guidance import Guidance

_LIKE_NO_NETWORK = (Outcome.OUTAGE, Outcome.SIGNED_OUT, Outcome.CRASHED, Outcome.STALLED)


class RunAgent:
    """The agent of one run. It is each conversation's inbox, so that a later prompt can restate the steers."""

    def __init__(self, context: RunContext, default: str, session: Session | None = None) -> None:
        """`default` is the tip of the default branch, where the repo's guidance is read."""
        self._context = context
        self.guidance = Guidance(context.clone, default, scratch_dir(context.settings, context.spec.id) / "guidance")
        self._use_key = False
        self._model_answered = False
        self._session = session
        self._usage = self._earlier_usage = Usage()
        self.steers: list[str] = []
        self._images = context.spec.issue.images if context.spec.issue else ()
        shown_before = bool(context.spec.issue and context.spec.issue.shown_before)
        self._session_has_images = shown_before and context.spec.request.purpose.writes

    def turn(self, write_prompt: Callable[..., Prompt], writable: Sequence[Path] = ()) -> str:
        """Run one turn and return the agent's reply.

        `write_prompt` is called while the agent's program is loading. Its `guide` is the repo's instructions, less
        those that the program reads by itself, and its `told` is what the session has heard.
        """
        context = self._context
        request = self._context.spec.request
        context.raise_if_over("waiting for the agent")
        relay = Relay(context.settings)
        # It is served for this turn only, so none of the repo's commands can reach it.
        with relay.serving(context.network.listening):
            launch = plan_launch(
                context.settings,
                request.agent_model,
                request.purpose,
                context.cwd,
                context.state,
                relay,
                guidance=self.guidance.folder,
                use_key=self._use_key,
            )
            self._model_answered = False
            with context.network.exits(own_hosts(launch), telemetry_hosts(launch)) as exits:
                turn = self._converse(launch, exits, write_prompt, writable)
        if self._model_was_blocked(launch, turn, exits):
            raise RunAborted(Outcome.BLOCKED, f"{launch.name} did not reach its model. {explanation(exits.blocked)}")
        if launch.needs_spare_key(turn.outcome):
            context.note(f"The sign-in of {launch.name} did not work, so this run uses its API key. {turn.error}")
            self._use_key = True
            return self.turn(write_prompt, writable)
        if turn.outcome is not Outcome.DONE:
            raise RunAborted(turn.outcome, turn.error, turn.resets_at)
        self._session_has_images = True
        return turn.text

    def _model_was_blocked(self, launch: Launch, turn: Turn, exits: Exits) -> bool:
        """Tell a refusal by the proxy from the provider's own failure. Relayed calls do not pass the proxy."""
        if launch.upstream or turn.outcome not in _LIKE_NO_NETWORK:
            return False
        return any(not self._model_answered or each.host.name in turn.error for each in exits.blocked)

    def _converse(
        self, launch: Launch, exits: Exits, write_prompt: Callable[..., Prompt], writable: Sequence[Path]
    ) -> Turn:
        context = self._context
        argv, env = context.sandboxed(launch.argv, exits, launch, writable)
        self._earlier_usage = self._usage
        try:
            with (
                context.capped(launch.name, writable),
                Conversation(
                    launch,
                    argv=argv,
                    env=env,
                    cwd=context.cwd,
                    inbox=self,
                    emit=self._on_progress,
                    deadline=context.deadline,
                    stall_timeout=context.settings.stall_timeout,
                    resume=self._session,
                    images=self._images,
                    resumed_has_images=self._session_has_images,
                    stderr_file=agent_log(context.settings, context.spec.id),
                ) as conversation,
            ):
                told = self._session.told if self._session else ()
                prompt = write_prompt(guide=self.guidance.for_prompt(launch.loads), told=told)
                turn = conversation.send(prompt.whole, if_resumed=prompt.news)
        finally:
            context.end_processes()
        if turn.outcome is Outcome.DONE and self._session:
            self._session = replace(self._session, told=prompt.parts)
            context.emit(self._session)
        return turn

    def pending(self) -> Sequence[Message]:
        """List the messages for this agent. Steers go only to one that writes, since a reviewer would waste them."""
        writes = self._context.spec.request.purpose.writes
        return [message for message in self._context.inbox.pending() if writes or message.kind is MessageKind.NUDGE]

    def acknowledge(self, message: Message) -> None:
        self._context.inbox.acknowledge(message)
        if message.kind.lasts:
            self.steers.append(message.text)

    def should_stop(self) -> bool:
        return self._context.inbox.should_stop()

    def _on_progress(self, progress: Progress) -> None:
        match progress:
            case Working():
                self._model_answered = True
            case Session():
                # Until the turn has ended well, nobody knows what the session has kept.
                progress = self._session = replace(progress, told=())
            case Usage():
                progress = self._usage = _sum(self._earlier_usage, progress)
        self._context.emit(progress)


def _sum(a: Usage, b: Usage) -> Usage:
    usd = None if a.usd is None and b.usd is None else (a.usd or 0) + (b.usd or 0)
    # A run that goes on with the spare key is billed.
    notional = b.notional and (a.notional or not a.usd)
    return Usage(a.input_tokens + b.input_tokens, a.output_tokens + b.output_tokens, usd, notional)
