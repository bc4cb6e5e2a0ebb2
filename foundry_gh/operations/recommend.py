"""Which agent a spec would get, and how each agent has done."""

from msgspec import Struct

from foundry_gh.engine import names, pin
from foundry_gh.engine.context import Engine
from foundry_gh.operations import specs
from foundry_gh.reports.stats import Record, record_of, stats


class Recommendation(Struct, frozen=True):
    agent: str
    model: str | None
    why: str
    repo: str | None
    records: dict[str, Record]


def recommend(engine: Engine, text: str, repo_name: str | None) -> Recommendation:
    """With no repo named, it is the one that the spec, the current folder or KNOWN_PROJECTS points to, if any."""
    link = names.numbered(text)
    named = repo_name or (link[0] if link else "")
    project = names.find_project(engine, named) if named else names.implied_project(engine)
    place = specs.resolve_repo(engine, project) if project else None
    repo, given = place.repo if place else None, specs.read_spec_input(engine, place, text)
    way = pin.route_for(engine, repo, given.title, pin.whole_spec(given.words, given.issue), given.issue)
    records = stats(engine, repo.name if repo else None).by_agent
    records = {agent: records.get(agent, record_of([])) for agent in engine.usable}
    return Recommendation(
        way.agent_model.agent, way.agent_model.model or None, way.why, repo.name if repo else None, records
    )
