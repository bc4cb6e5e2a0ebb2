"""Telling a person that a money budget cannot see what an agent spends."""

from foundry_gh.agents.prices import Tokens, cost
from foundry_gh.core.events import Once
from foundry_gh.core.narration import ending
from foundry_gh.core.run import Outcome, Run
from foundry_gh.core.settings import AgentModel, Settings
from foundry_gh.engine.context import Engine

_NAME_THEIR_MODELS = ("codex", "gemini")
"""Their own choice of model is known only once they have run."""
_AFTER_A_WHOLE_TURN = (Outcome.DONE, Outcome.NO_CHANGE, Outcome.CHECKS_FAILED)


def lacks_a_price(settings: Settings, agent_model: AgentModel) -> bool:
    name, model = agent_model.agent, agent_model.model
    # Claude reports its own cost.
    if name == "claude" or (name in _NAME_THEIR_MODELS and model in ("", "auto")):
        return False
    agent = settings.agents.get(name)
    return cost(Tokens(model, 1, 1), agent.price if agent else None) is None


def warning(settings: Settings, agent_model: AgentModel) -> str:
    return (
        f"{agent_model} has no known price, so its runs count against no money budget unless it reports their cost. "
        f"Set {agent_model.agent.upper()}_PRICE in {settings.local_file} to its dollars per million input and output "
        "tokens, such as 3,15."
    )


def warn_before(engine: Engine, run: Run) -> None:
    if _has_a_budget(engine, run) and lacks_a_price(engine.settings, _agent_model(engine, run)):
        _warn_once(engine, run)


def warn_after(engine: Engine, run: Run) -> None:
    if run.usage.usd is not None or not _may_have_spent(run) or not _has_a_budget(engine, run):
        return
    if run.outcome in _AFTER_A_WHOLE_TURN or run.message or lacks_a_price(engine.settings, _agent_model(engine, run)):
        _warn_once(engine, run)
    else:
        _warn_of_runs_cut_short(engine, run)


def _may_have_spent(run: Run) -> bool:
    if run.outcome is Outcome.DONE or run.usage.input_tokens:
        return True
    return bool(run.session and run.outcome and not run.outcome.blameless)


def _warn_of_runs_cut_short(engine: Engine, run: Run) -> None:
    assert run.outcome
    agent = run.request.agent_model.agent
    text = (
        f"{ending(run.request, run.outcome)} on {run.task}, and what that run cost is unknown. Runs that end so count "
        "against no money budget: only MAX_RETRIES and MAX_TASK_HOURS limit them."
    )
    if run.usage.input_tokens:
        text += f" To have them priced, set {agent.upper()}_PRICE in {engine.settings.local_file}, such as 3,15,0.3."
    engine.log("", Once(f"uncounted:{agent}"), text, notice=True)


def _agent_model(engine: Engine, run: Run) -> AgentModel:
    asked = run.request.agent_model
    if asked.model or not (agent := engine.settings.agents.get(asked.agent)):
        return asked
    return AgentModel(asked.agent, agent.model_for(reviews=run.request.purpose.reviews))


def _has_a_budget(engine: Engine, run: Run) -> bool:
    if engine.settings.max_task_usd is not None or engine.settings.max_daily_usd is not None:
        return True
    plan_id = engine.registry.task(run.task).plan
    plan = engine.plan(plan_id) if plan_id else None
    return bool(plan and plan.budget.usd is not None)


def _warn_once(engine: Engine, run: Run) -> None:
    agent_model = _agent_model(engine, run)
    engine.log("", Once(f"unpriced:{agent_model}"), warning(engine.settings, agent_model), notice=True)
