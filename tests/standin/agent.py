"""A scripted stand-in for a coding agent, which speaks ACP: `python -I -S agent.py [script.json [name]]`.

It imports only the standard library, so that it starts at once. The script is read afresh at each prompt:

    {"journal": "/a/folder", "steering": true, "rules": [
        {"when": ["dark theme"], "unless": ["review"], "agent": "codex", "times": 1,
         "steps": [{"write": "theme.css", "text": "body {}"}, {"say": "Done."}]}]}

The first rule is played whose `when` strings are all in the prompt, and none of its `unless` strings; whose `agent` is
this one's name; and whose `times` are not used up. Every key is optional. With no such rule it only says so.

    {"write": PATH, "text": TEXT}        {"delete": PATH}
    {"run": COMMAND}                     in a shell; with "detach": true it is left running in a session of its own
    {"say": TEXT}                        {"sleep": SECONDS}        {"wait_for": PATH}
    {"crash": EXIT_CODE}                 {"error": CODE, "message": TEXT, "data": {"resetsAt": ISO_TIME}}
    {"tokens": [INPUT, OUTPUT]}          {"usd": COST}             {"request": TOKENS}, one request's size

Error codes: -32000 or 401 is signed out, 429 a usage limit, 5xx an outage; the message "Prompt is too long" is a full
context. With `steering` it takes messages mid-turn: the rule that matches one is played between two steps, or during
a wait, and with "stop": true in that rule the turn ends there. Without, it can only be cancelled.

With a `journal`, each prompt and steer becomes a line of `journal.jsonl` in that folder (kind, text, agent, model, pid,
cwd, session, resumed, mcp_servers, rule), and `times` and a session's cost are counted across processes. Without one,
they are counted in this process, and nothing is written but what the steps say.
"""

import fcntl
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Cancelled(Exception):
    pass


class Failure(Exception):
    pass


class Agent:
    def __init__(self, script: str = "", name: str = "", *_flags: str) -> None:
        self.script_file = script
        self.facts: Json = {"agent": name, "model": "", "pid": os.getpid(), "cwd": str(Path.cwd())}
        self.played: list[Json] = []
        self.steers: list[Json] = []
        self.busy = False
        self.cancelled = threading.Event()
        self.lock = threading.RLock()
        self.tokens = [0, 0]
        self.usd = 0.0

    def script(self) -> Json:
        return dict(json.loads(Path(self.script_file).read_bytes())) if self.script_file else {}

    def send(self, **message: Any) -> None:
        with self.lock:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def update(self, kind: str, **fields: Any) -> None:
        update = {"sessionUpdate": kind, **fields}
        self.send(method="session/update", params={"sessionId": self.facts["session"], "update": update})

    def say(self, text: str) -> None:
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def handle(self, request: Any, method: str, params: Json) -> None:
        result: Json = {}
        if method == "session/cancel":
            return self.cancelled.set()
        if method == "session/prompt":
            self.busy = True
            self.cancelled.clear()
            rule = self.choose("prompt", params) or {"steps": [{"say": "My script has nothing for this prompt."}]}
            return threading.Thread(target=self.turn, args=(request, rule), daemon=True).start()
        if method == "initialize":
            steering = {"steering": {"supported": bool(self.script().get("steering"))}}
            result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}, "_meta": steering}
        elif method in ("session/new", "session/load"):
            result = {"sessionId": params.get("sessionId") or os.urandom(8).hex()}
            self.facts |= {"session": result["sessionId"], "resumed": "sessionId" in params}
            self.facts["mcp_servers"] = [server["name"] for server in params["mcpServers"]]
            if self.facts["resumed"]:
                self.say("(replayed history)")
        elif method == "session/set_model":
            self.facts["model"] = params["modelId"]
        elif method == "_session/steering":
            with self.lock:
                result = {"outcome": "injected" if self.busy else "promptRequired"}
                if self.busy:
                    self.steers.append(self.choose("steer", params))
        elif method != "session/set_mode" and request is not None:
            return self.send(id=request, error={"code": -32601, "message": "Method not found"})
        return None if request is None else self.send(id=request, result=result)

    def choose(self, kind: str, params: Json) -> Json:
        script, text = self.script(), "".join(block["text"] for block in params["prompt"])
        if not script.get("journal"):
            self.played.append({"rule": self.match(script, text)})
            return dict(self.played[-1]["rule"])
        Path(script["journal"]).mkdir(parents=True, exist_ok=True)
        with Path(script["journal"], "journal.jsonl").open("a+") as journal:
            fcntl.flock(journal, fcntl.LOCK_EX)
            journal.seek(0)
            self.played = [json.loads(line) for line in journal]
            rule = self.match(script, text)
            journal.write(json.dumps({"kind": kind, "text": text, **self.facts, "rule": rule}) + "\n")
        if kind == "prompt":
            earlier = [entry["rule"] for entry in self.played if entry["session"] == self.facts["session"]]
            self.usd = sum(step.get("usd", 0) for played in earlier for step in played.get("steps", ()))
        return rule

    def match(self, script: Json, text: str) -> Json:
        for rule in script.get("rules", ()):
            if (
                all(words in text for words in rule.get("when", ()))
                and not any(words in text for words in rule.get("unless", ()))
                and rule.get("agent", self.facts["agent"]) == self.facts["agent"]
                and sum(entry["rule"] == rule for entry in self.played) < rule.get("times", sys.maxsize)
            ):
                return dict(rule)
        return {}

    def turn(self, request: Any, rule: Json) -> None:
        self.tokens = [0, 0]
        answer: Json = {"result": {"stopReason": "end_turn"}}
        try:
            self.play(rule)
            while self.busy:
                self.check_for_interrupts()
                with self.lock:
                    self.busy = bool(self.steers)
        except Cancelled as reason:
            answer = {"result": {"stopReason": reason.args[0]}}
        except Failure as failure:
            answer = {"error": failure.args[0]}
        except Exception as error:
            answer = {"error": {"code": -32603, "message": f"The script failed: {error!r}"}}
        self.busy = False
        if "result" in answer:
            usage = {"inputTokens": self.tokens[0], "outputTokens": self.tokens[1], "totalTokens": sum(self.tokens)}
            answer["result"]["usage"] = usage
        self.send(id=request, **answer)

    def check_for_interrupts(self, seconds: float = 0) -> None:
        if self.cancelled.wait(seconds):
            raise Cancelled("cancelled")
        while self.steers:
            self.play(rule := self.steers.pop(0))
            if rule.get("stop"):
                raise Cancelled("end_turn")

    def play(self, rule: Json) -> None:
        for step in rule.get("steps", ()):
            self.check_for_interrupts()
            for action in step.keys() & {"write", "delete", "run"}:
                self.update("tool_call", toolCallId=os.urandom(4).hex(), title=f"{action} {step[action]}")
            self.act(step)

    def wait_until(self, condition: Any, interval: float = 0.02) -> None:
        while not condition():
            self.check_for_interrupts(interval)

    def run(self, command: str, *, detach: bool) -> None:
        import subprocess

        shell = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=detach
        )
        self.wait_until(lambda: detach or shell.poll() is not None, 0.01)

    def act(self, step: Json) -> None:
        match step:
            case {"write": path}:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).write_bytes(step.get("text", "").encode())
            case {"delete": path}:
                Path(path).unlink(missing_ok=True)
            case {"run": command}:
                self.run(command, detach=step.get("detach", False))
            case {"say": text}:
                self.say(text)
            case {"sleep": seconds}:
                until = time.monotonic() + seconds
                self.wait_until(lambda: time.monotonic() >= until)
            case {"wait_for": path}:
                self.wait_until(Path(path).exists)
            case _:
                self.act_on_turn(step)

    def act_on_turn(self, step: Json) -> None:
        """Play a step that ends the turn badly, or adds to its cost."""
        match step:
            case {"crash": code}:
                os._exit(int(code))
            case {"error": code}:
                raise Failure({"code": code, "message": step.get("message", "Failed."), "data": step.get("data")})
            case {"tokens": [used, made]}:
                self.tokens = [self.tokens[0] + used, self.tokens[1] + made]
            case {"request": size}:
                self.update("usage_update", used=size, size=1_000_000)
            case {"usd": usd}:
                self.usd += usd
                self.update("usage_update", used=0, size=0, cost={"amount": self.usd, "currency": "USD"})
            case _:
                raise ValueError(f"unknown step {step}")


if __name__ == "__main__":
    agent = Agent(*sys.argv[1:])
    for line in sys.stdin:
        if "method" in (message := json.loads(line)):
            agent.handle(message.get("id"), message["method"], message.get("params") or {})
    # A turn may still be printing, which a normal exit would wait on.
    os._exit(0)
