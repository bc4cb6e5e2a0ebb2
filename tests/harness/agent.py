"""Scripting the stand-in agent, and reading what it was told."""

import contextlib
import json
import sys
import time

import tests.standin

BUILD = "You are building a change"
FIX = "You are fixing a pull request"
REVIEW = "reviewer of a pull request."
ASK = "You are answering a question"
PROGRAM = f"{tests.standin.__path__[0]}/agent.py"


def until(condition, seconds=60):
    """Waits for something that another process is about to do."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def write(path, text="New.\n"):
    return {"write": path, "text": text}


def report(title="Do the work", summary="It is done.", answers=()):
    return {"say": json.dumps({"title": title, "summary": summary, "answers": list(answers)})}


def ends_with(outcome, message):
    return {"say": json.dumps({"outcome": outcome, "message": message})}


def verdict(*blocking, minor=(), word=None, path="app.py"):
    severities = [(text, "blocking") for text in blocking] + [(text, "minor") for text in minor]
    findings = [{"path": path, "line": 1, "severity": severity, "text": text} for text, severity in severities]
    word = word or ("changes" if blocking else "approve")
    return {"say": json.dumps({"verdict": word, "summary": "Read it.", "findings": findings})}


class Agent:
    """Unless told otherwise it builds one new file for each task, adds a line to it at each fix, and approves."""

    def __init__(self, folder):
        self.folder, self.script = folder, folder / "script.json"
        folder.mkdir()
        self.steering = True
        grow = {"run": 'echo "# run $$" >> "$(basename "$PWD").py"'}
        self.rules = [
            {"when": [REVIEW], "steps": [verdict()]},
            {"when": [ASK], "steps": [{"say": "Because it is simpler."}]},
            {"when": ["You are "], "steps": [grow, report()]},
        ]
        self.save()

    def command(self, name):
        return f'"{sys.executable}" -I -S "{PROGRAM}" "{self.script}" {name}'

    def save(self):
        draft = self.script.with_suffix(".new")
        draft.write_text(json.dumps({"journal": str(self.folder), "steering": self.steering, "rules": self.rules}))
        draft.replace(self.script)

    def on(self, when, *steps, **options):
        """The newest rule comes first. `options` are the script's: times, agent, unless, stop."""
        when = [when] if isinstance(when, str) else list(when)
        self.rules.insert(0, {"when": when, "steps": list(steps), "number": len(self.rules), **options})
        self.save()

    def reviewer(self, name, *blocking, times=1, **options):
        self.on(f"You are the {name} reviewer", verdict(*blocking, **options), times=times)

    @contextlib.contextmanager
    def pausing(self, when, *steps, then=(), **options):
        """The next such run takes its steps and waits until the block ends. Call what is yielded to see it arrive."""
        arrived, released = (self.folder / f"{word}-{len(self.rules)}" for word in ("arrived", "released"))
        self.on(when, *steps, write(str(arrived)), {"wait_for": str(released)}, *then, report(), times=1, **options)
        try:
            yield lambda: until(arrived.exists)
        finally:
            released.touch()

    def heard(self, words=""):
        """Each prompt or steer that holds the words: text, kind, agent, model, pid, cwd, session, resumed."""
        journal = self.folder / "journal.jsonl"
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        return [entry for entry in map(json.loads, lines) if words in entry["text"]]

    def prompts(self, words=""):
        return [entry["text"] for entry in self.heard(words)]
