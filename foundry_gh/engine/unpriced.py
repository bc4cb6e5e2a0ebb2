"""Telling a person that a money budget cannot see what an agent spends."""

from foundry_gh.agents.prices import Tokens, cost
from foundry_gh.core.events import Once
from foundry_gh.core.run import Outcome, Purpose, Run
from foundry_gh.core.settings import AgentModel
from foundry_gh.engine.context import Engine

_NAME_THEIR_MODELS = ("codex", "gemini")
"""Their own choice of model is known only once they have run."""


def warn_before(engine: Engine, run: Run) -> None:
    name = run.request.agent_model.agent
    agent = engine.settings.agents.get(name)
    # Claude reports its own cost.
    if not agent or name == "claude" or not _has_a_budget(engine, run):
        return
    model = _model(engine, run)
    if name in _NAME_THEIR_MODELS and model in ("", "auto"):
        return
    if cost(Tokens(model, 1, 1), agent.price) is None:
        _warn(engine, AgentModel(name, model), "no known price. Unless it reports its own cost, its runs count")


def warn_after(engine: Engine, run: Run) -> None:
    if run.outcome is Outcome.DONE and run.usage.usd is None and _has_a_budget(engine, run):
        agent_model = AgentModel(run.request.agent_model.agent, _model(engine, run))
        _warn(engine, agent_model, "run at an unknown cost, which counts")


def _model(engine: Engine, run: Run) -> str:
    asked = run.request.agent_model
    agent = engine.settings.agents.get(asked.agent)
    return asked.model or (agent.model_for(reviews=run.request.purpose is Purpose.REVIEW) if agent else "")


def _has_a_budget(engine: Engine, run: Run) -> bool:
    if engine.settings.max_task_usd is not None or engine.settings.max_daily_usd is not None:
        return True
    plan_id = engine.registry.task(run.task).plan
    plan = engine.plan(plan_id) if plan_id else None
    return bool(plan and plan.budget.usd is not None)


def _warn(engine: Engine, agent_model: AgentModel, what: str) -> None:
    text = (
        f"{agent_model} has {what} against no money budget. Set {agent_model.agent.upper()}_PRICE in "
        f"{engine.settings.local_file} to its dollars per million input and output tokens, such as 3,15."
    )
    engine.log("", Once(f"unpriced:{agent_model}"), text, notice=True)
