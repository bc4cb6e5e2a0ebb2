"""What a scripted model can reply, and how each vendor's API says it: a status, headers and a body."""

import json
import time
from dataclasses import dataclass

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
RESETS_AT = int(time.time()) + 3 * 3600


@dataclass
class Say:
    text: str


@dataclass
class Write:
    path: object
    """Absolute, or relative to the agent's working folder."""
    text: str


@dataclass
class Run:
    command: str


@dataclass
class Call:
    """Any other tool of Claude's or Gemini's."""

    tool: str
    arguments: dict


@dataclass
class Fail:
    how: int | str
    """An HTTP status, `usage limit` or `overflow`."""


class Anthropic:
    def is_aside(self, body):
        return not body.get("tools")

    def answer(self, reply, name, request):
        match reply:
            case Fail("usage limit"):
                limit = {"status": "rejected", "representative-claim": "five_hour", "reset": RESETS_AT}
                headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in limit.items()}
                return 429, headers, self.error("rate_limit_error", "Rate limited")
            case Fail("overflow"):
                return (
                    400,
                    {},
                    self.error("invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum"),
                )
            case Fail(status):
                return status, {}, self.error("authentication_error" if status == 401 else "api_error", "Scripted")
            case Say(text):
                block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn"
            case _:
                tool, arguments = _tool_call(reply, "Write", "Bash")
                block = {"type": "tool_use", "id": f"toolu_{name}", "name": tool, "input": {}}
                delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use"
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {"id": f"msg_{name}", "role": "assistant", "model": request.model, "content": [], "usage": usage}
        events = [
            {"type": "message_start", "message": {"type": "message", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
        return 200, {}, events

    def error(self, kind, message):
        return {"type": "error", "error": {"type": kind, "message": message}}


class OpenAI:
    def is_aside(self, body):
        return "format" in (body.get("text") or {})

    def answer(self, reply, name, request):
        events = [{"type": "response.created", "response": {"id": name}}]
        match reply:
            case Fail("usage limit"):
                return 429, {}, {"error": {"type": "usage_limit_reached", "resets_at": RESETS_AT}}
            case Fail("overflow"):
                error = {"code": "context_length_exceeded", "message": "Scripted"}
                return 200, {}, [*events, {"type": "response.failed", "response": {"id": name, "error": error}}]
            case Fail(status):
                return status, {}, {"error": {"message": "Scripted"}}
            case Say(text):
                item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": []}
                events.append({"type": "response.output_item.added", "item": item})
                events.append({"type": "response.output_text.delta", "delta": text})
                item = item | {"content": [{"type": "output_text", "text": text}]}
            case Write(path, text):
                added = "".join(f"+{line}\n" for line in text.splitlines())
                patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
                item = {"type": "custom_tool_call", "call_id": name, "name": "apply_patch", "input": patch}
            case Run(command):
                arguments = json.dumps({"cmd": command})
                item = {"type": "function_call", "call_id": name, "name": "exec_command", "arguments": arguments}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        events.append({"type": "response.output_item.done", "item": item})
        return 200, {}, [*events, {"type": "response.completed", "response": {"id": name, "usage": usage}}]


class Google:
    def is_aside(self, body):
        return not body.get("request", body).get("tools")

    def answer(self, reply, name, request):
        match reply:
            case Fail("usage limit"):
                violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
                detail = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}
                return 429, {}, {"error": {"code": 429, "message": "Quota exceeded", "details": [detail]}}
            case Fail("overflow"):
                message = "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."
                return 400, {}, {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}
            case Fail(status):
                return status, {}, {"error": {"code": status, "message": "Scripted"}}
            case Say(text):
                part = {"text": text}
            case _:
                tool, arguments = _tool_call(reply, "write_file", "run_shell_command")
                part = {"functionCall": {"name": tool, "args": arguments}}
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        body = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage | {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS},
        }
        if "v1internal" in request.path:  # The API that subscriptions use.
            body = {"response": body}
        return 200, {}, [body] if "alt=sse" in request.path else body


class Ollama:
    """Chat Completions, as Ollama serves it under /v1, with opencode's tools."""

    def is_aside(self, body):
        return not body.get("tools")

    def answer(self, reply, name, request):
        match reply:
            case Say(text):
                delta, stop = {"content": text}, "stop"
            case Write(path, text):
                delta, stop = self.call(name, "write", filePath=str(path), content=text), "tool_calls"
            case Run(command):
                delta, stop = self.call(name, "bash", command=command, description="Scripted"), "tool_calls"
        chunk = {"id": name, "object": "chat.completion.chunk", "model": request.model}
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        events = [
            chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
            chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
        ]
        return 200, {}, events

    def call(self, name, tool, **arguments):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}


def _tool_call(reply, write, run):
    if isinstance(reply, Call):
        return reply.tool, reply.arguments
    if isinstance(reply, Write):
        return write, {"file_path": str(reply.path), "content": reply.text}
    return run, {"command": reply.command}


BY_PATH = {
    "messages": Anthropic(),
    "completions": Ollama(),
    "responses": OpenAI(),
    "streamGenerateContent": Google(),
    "generateContent": Google(),
}
