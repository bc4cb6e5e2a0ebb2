"""The names under which fields are stored, where those differ from the code's.

A run that an older Foundry started may still be writing to the registry, so a field that is renamed keeps its key.
"""

STORED_NAMES = {
    "agent_model": "choice",
    "escalation_level": "rung",
    "read_only": "errand",
    "remote": "away",
    "request": "order",
}
