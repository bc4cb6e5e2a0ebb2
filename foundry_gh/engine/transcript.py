"""A run's transcript: a text file that a person can read as it grows."""

import os
import time
from pathlib import Path

from foundry_gh.core import limits
from foundry_gh.core.run_spec import TranscriptEntry
from foundry_gh.core.settings import Settings


def path_of(settings: Settings, run_id: int) -> Path:
    return settings.run_dir(run_id) / "transcript.txt"


def append(settings: Settings, run_id: int, said: TranscriptEntry) -> None:
    with path_of(settings, run_id).open("a", encoding="utf-8") as file:
        if file.tell() < limits.TRANSCRIPT_BYTES:
            text = said.text.replace("\n", "\n" + " " * 17)
            file.write(f"{time.strftime('%H:%M:%S')} {said.kind:<7} {text}\n")
            if file.tell() >= limits.TRANSCRIPT_BYTES:
                file.write("The transcript has reached its limit; the rest is not kept.\n")


def read(settings: Settings, run_id: int, offset: int) -> tuple[str, int]:
    """The whole lines from `offset` on, and where they end. A negative offset counts from the end."""
    path = path_of(settings, run_id)
    if not path.exists():
        return "", max(offset, 0)
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        begin = file.seek(max(size + offset, 0) if offset < 0 else offset)
        if offset < 0 < begin:
            begin += len(file.readline())
        data = file.read()
    data = data[: data.rfind(b"\n") + 1]
    return data.decode(errors="replace"), begin + len(data)
