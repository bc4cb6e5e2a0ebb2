"""The demo's coding agent, which speaks ACP and follows a script: `python -I -S agent.py script.json`.

It imports only the standard library, so that it starts at once. `shop.SCRIPT` shows what a script holds.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def play_turn(rules: list[Json], params: Json) -> None:
    """Play the first rule whose `when` strings are all in the prompt."""

    def update(kind: str, **fields: Any) -> None:
        change = {"sessionUpdate": kind, **fields}
        send(method="session/update", params={"sessionId": params["sessionId"], "update": change})

    prompt = "".join(block["text"] for block in params["prompt"])
    matching = (rule["steps"] for rule in rules if all(words in prompt for words in rule["when"]))
    for step in next(matching, [{"say": "My script has nothing for this prompt."}]):
        if "say" in step:
            update("agent_message_chunk", content={"type": "text", "text": step["say"]})
        else:
            path = Path(step["write"])
            update("tool_call", toolCallId=os.urandom(4).hex(), title=f"write {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(step["text"].encode())


def answer(rules: list[Json], method: str, params: Json) -> Json:
    match method:
        case "initialize":
            return {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}
        case "session/new":
            return {"result": {"sessionId": os.urandom(8).hex()}}
        case "session/load" | "session/set_mode" | "session/set_model":
            return {"result": {}}
        case "session/prompt":
            play_turn(rules, params)
            usage = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}
            return {"result": {"stopReason": "end_turn", "usage": usage}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    script = json.loads(Path(sys.argv[1]).read_bytes())
    for line in sys.stdin:
        request = json.loads(line)
        if "method" in request and "id" in request:
            send(id=request["id"], **answer(script["rules"], request["method"], request.get("params") or {}))
