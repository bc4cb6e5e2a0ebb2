"""Whether a repo's rulesets let Foundry create a branch."""

import re

from .client import Client, Json
from .reads import ruleset_rules


def why_refused(client: Client, repo_name: str, branch: str) -> str:
    """Say which rule forbids the branch, or return ""."""
    for rule in ruleset_rules(client, repo_name, branch):
        if (objection := _objection(rule, branch)) and not _may_bypass(client, repo_name, rule["ruleset_id"]):
            return objection
    return ""


def _objection(rule: Json, branch: str) -> str:
    if rule["type"] == "creation":
        return "a ruleset restricts who may create it"
    if rule["type"] != "branch_name_pattern" or not (wanted := rule.get("parameters")):
        return ""
    pattern, negate = wanted["pattern"], bool(wanted.get("negate"))
    verb, expression = {
        "starts_with": ("start with", f"^{re.escape(pattern)}"),
        "ends_with": ("end with", f"{re.escape(pattern)}$"),
        "contains": ("contain", re.escape(pattern)),
    }.get(wanted["operator"], ("match", pattern.replace(r"\z", r"\Z")))
    try:
        # Python would misread RE2's [[:alpha:]]. What it cannot read is left for the push to find out.
        broken = "[:" not in expression and bool(re.search(expression, branch)) == negate
    except re.error:
        return ""
    return f"a ruleset says that a branch's name must {'not ' if negate else ''}{verb} {pattern}" if broken else ""


def _may_bypass(client: Client, repo_name: str, ruleset_id: int) -> bool:
    ruleset = client.rest("GET", f"/repos/{repo_name}/rulesets/{ruleset_id}")
    return ruleset.get("current_user_can_bypass") in ("always", "exempt")
