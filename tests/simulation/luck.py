"""Time, and the mishaps that are due."""

from foundry_gh.core.errors import Unreachable


class Crash(BaseException):
    """The process is gone. No handler in Foundry catches this."""


class Luck:
    def __init__(self):
        self.now, self.awake = 1_800_000_000.0, 1000.0
        self.due = {}
        """For each mishap, how many chances it lets go by first."""
        self.limited_until = self.commits = 0
        self.meanwhile = None
        """What somebody else does just after GitHub has answered."""
        self.dead = self.disturbed = False

    def tick(self, seconds=1, *, asleep=False):
        self.now += seconds
        self.awake += 0 if asleep else seconds
        return self.now

    def strikes(self, mishap):
        if mishap not in self.due:
            return False
        self.due[mishap] -= 1
        if self.due[mishap] >= 0:
            return False
        del self.due[mishap]
        self.disturbed = True
        return True

    def before_an_effect(self):
        # A dead process runs no `finally` block either.
        self.dead = self.dead or self.strikes("crash")
        if self.dead:
            raise Crash

    def request(self):
        if self.now < self.limited_until or self.strikes("5xx"):
            self.disturbed = True
            raise Unreachable("GitHub answered 502, or the rate limit is reached.")

    def read(self, answer):
        self.request()
        if isinstance(answer, dict) and answer and self.strikes("partial reply"):
            del answer[list(answer)[int(self.now) % len(answer)]]
        if self.strikes("meanwhile"):
            self.meanwhile()
        return answer

    def write(self, effect):
        self.before_an_effect()
        self.request()
        answer = effect()
        if self.strikes("crash after a write"):
            self.dead = True
            raise Crash
        if self.strikes("lost reply"):
            raise Unreachable("The connection broke before GitHub's reply.")
        return answer
