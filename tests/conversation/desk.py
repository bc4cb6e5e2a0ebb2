"""A machine with a home folder and a checkout, on which a test talks to one agent."""

import os
import socket
import threading
import time
import uuid
from contextlib import contextmanager

from foundry_gh.agents.conversation import Conversation
from foundry_gh.agents.launch import plan_launch
from foundry_gh.agents.processes import TAG_VARIABLE
from foundry_gh.agents.relay import Relay
from foundry_gh.config import load_settings
from foundry_gh.core.run import Message, Purpose
from foundry_gh.core.settings import AgentModel
from foundry_gh.sandbox.ports import LOOPBACK, accepting


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


@contextmanager
def on_loopback(serve):
    listener = socket.create_server((LOOPBACK, 0))
    with accepting(listener, serve):
        yield listener.getsockname()[1]


class Inbox:
    def __init__(self):
        self.messages = []
        self.stop = False

    def post(self, kind, text=""):
        self.messages.append(Message(uuid.uuid4().int, "shop-issue-1", kind, text))

    def pending(self):
        return list(self.messages)

    def acknowledge(self, message):
        self.messages.remove(message)

    def should_stop(self):
        return self.stop


class Desk:
    def __init__(self, folder, agent):
        self.folder, self.agent = folder, agent
        self.home, self.cwd, self.state = folder / "home", folder / "checkout", folder / "state"
        for path in (self.home, self.cwd, folder / "tmp"):
            path.mkdir(exist_ok=True)
        self.basics = {"PATH": os.environ["PATH"], "HOME": str(self.home), "TMPDIR": str(folder / "tmp")}
        self.environ = {}
        """Foundry's own environment, beyond the basics, which the agent gets too."""
        self.inbox = Inbox()
        self.progress = []

    def put(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def plan(self, model="", purpose=Purpose.BUILD, state=None, relay=None):
        settings = load_settings(self.basics | self.environ)
        relay = relay or Relay(settings)
        return plan_launch(settings, AgentModel(self.agent, model), purpose, self.cwd, state or self.state, relay)

    @contextmanager
    def launched(self, **plan):
        """The relay serves during the block."""
        settings = load_settings(self.basics | self.environ)
        relay = Relay(settings)
        with relay.serving(on_loopback):
            yield self.plan(relay=relay, **plan)

    @contextmanager
    def talk(self, resume=None, timeout=120, stall_timeout=120, **plan):
        with (
            self.launched(**plan) as launch,
            Conversation(
                launch,
                argv=launch.argv,
                env={**self.basics, **launch.env, TAG_VARIABLE: uuid.uuid4().hex},
                cwd=self.cwd,
                inbox=self.inbox,
                emit=self.progress.append,
                deadline=time.monotonic() + timeout,
                stall_timeout=stall_timeout,
                resume=resume,
                stderr_file=self.folder / "stderr.log",
            ) as conversation,
        ):
            yield conversation

    def say(self, prompt, **options):
        with self.talk(**options) as conversation:
            return conversation.send(prompt)

    def last(self, kind):
        return next((item for item in reversed(self.progress) if isinstance(item, kind)), None)

    def once(self, condition, action):
        """Does something in the background, while `say` waits."""
        threading.Thread(target=lambda: (wait_until(condition), action()), daemon=True).start()
