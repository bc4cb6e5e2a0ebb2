"""The promise that no maintainer's word is lost: an agent hears it, or Foundry obeys it, or says that it did not."""

import re
from collections import defaultdict

import msgspec

from tests.simulation.github import OWNER


class Listener:
    def __init__(self, github):
        self.github = github
        self.unheard = defaultdict(dict)
        """By issue, each word that no writing agent has been told, with when it was written."""
        self.commands, self.asked_to_merge = {}, set()

    def new_word(self, number):
        word = f"WORD{next(self.github.ids)}"
        self.unheard[number][word] = self.github.luck.now
        return word

    def told(self, number, runner):
        if self.unheard[number] and runner.spec and runner.request.purpose.writes:
            for word in re.findall(r"WORD\d+", msgspec.json.encode([runner.spec, runner.heard]).decode()):
                self.unheard[number].pop(word, None)

    def at_the_end(self, task, messages, reached):
        numbers = [task.issue, *(pull.number for pull in self.github.pulls_of(task.issue))]
        ours = [comment for number in numbers for comment in self.github.comments[number] if comment.author == OWNER]
        # An ended task is no longer watched. A queued or a steered one has its run to come.
        steers = [message.text for message in messages if message.kind == "steer" and message.run is None]
        watched = task.state.open and task.issue_id
        for word, at in self.unheard[task.issue].items():
            said = any("not passed on" in each.body and each.created_at > at for each in ours)
            to_come = task.state == "queued" or word in steers
            assert said or not watched or to_come, f"{word} reached no agent, and nobody was told"
            reached |= {"a word that was not passed on"} if said else set()
        for comment_id, (number, at) in self.commands.items():
            # What came before a task began was said to the issue's earlier task.
            if number != task.issue or at < task.created_at:
                continue
            answers = sum(f"reply {comment_id} " in each.body for each in ours) + (comment_id in self.github.reacted)
            assert answers == 1 or not (answers or watched), f"a command got {answers} answers"
            reached |= {"a command in a comment"} if answers else set()
