"""Whether the dashboard's pages stay quick as the registry and a transcript grow."""

import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from foundry_gh.core.task import State
from foundry_gh.engine import transcript
from foundry_gh.reports.archive import summarized_archive
from foundry_gh.web.server import serving
from tests.web.invented import add_task, open_engine

MOST = 5
ROUNDS = 60
LINE = "09:30:00 tool    Ran the tests of src/checkout/basket.py, and all of them passed\n"


def _fill(home: Path, tasks: int, transcript_bytes: int, archived: int = 0) -> None:
    engine = open_engine(home)
    with engine.registry.transaction():
        # The board shows every task that needs a person, so it rightly grows with those.
        for number, state in zip(range(1, tasks + 1), cycle(state for state in State if state is not State.ATTENTION)):
            add_task(engine, number, f"Task {number}", state, hours=number, costs=[0.5, 0.2, 0.1])
        for number in range(tasks + 1, tasks + archived + 1):
            add_task(engine, number, f"Old {number}", "merged", hours=number, costs=[0.5, 0.2, 0.1], archived=True)
    summarized_archive(engine)  # As `cleanup` does.
    path = transcript.path_of(engine.settings, 3)
    path.parent.mkdir(parents=True)
    path.write_text(LINE * (transcript_bytes // len(LINE)))


def _seconds(connection: HTTPConnection, path: str, expected: str) -> float:
    began = time.perf_counter()
    connection.request("GET", path)
    page = connection.getresponse().read()
    took = time.perf_counter() - began
    assert expected.encode() in page, page
    return took


def _compare(what: str, path: str, expected: str, *sizes: tuple[int, ...]) -> tuple[str, str, bool]:
    with ExitStack() as stack:
        fetches = []
        for size in sizes:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            _fill(home, *size)
            link = urlsplit(stack.enter_context(serving(partial(open_engine, home), 0)))
            connection = stack.enter_context(closing(HTTPConnection(link.netloc)))
            fetches.append(partial(_seconds, connection, link.path + path, expected))
        # In turns, so that other work on the machine slows both alike.
        small, large = map(median, zip(*([fetch() for fetch in fetches] for _ in range(ROUNDS)), strict=True))
    figure = f"{large / small:.1f} times ({large * 1000:.1f} ms against {small * 1000:.1f} ms)"
    return f"{what} (at most {MOST} times)", figure, large <= MOST * small


def measure() -> list[tuple[str, str, bool]]:
    return [
        _compare("The board with 1,000 tasks, against 3", "", "Task ", (3, 0), (1000, 0)),
        _compare("Stats with 5,000 archived tasks, against 500", "stats", "By repo", (20, 0, 500), (20, 0, 5000)),
        _compare("A search of 5,000 archived tasks, against 500", "?search=%23400", "Old", (20, 0, 500), (20, 0, 5000)),
        _compare(
            "A task with a 20 MB transcript, against 1 kB", "tasks/shop-issue-1", "basket.py", (1, 1000), (1, 20 << 20)
        ),
    ]
