"""An image that was uploaded to the issue reaches each real agent's model as an image."""

import base64
import zlib

from tests.agents.model_server import Say, Write
from tests.harness.agent import BUILD, REVIEW, report, verdict


def png():
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = (8).to_bytes(4) * 2 + bytes([8, 0, 0, 0, 0])
    pixels = zlib.compress((b"\0" + bytes(range(8))) * 8)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def test_the_model_is_sent_the_issues_screenshot(foundry, github, repo, model, agent):
    repo.commit({".foundry.yml": "reviewers: [claude]\n"})
    model.on(REVIEW, Say(verdict()["say"]))
    model.on(BUILD, Write("tax.py", "RATE = 20\n"), Say(report()["say"]))
    foundry.work_until_pr(repo.open_issue("Add tax", f"![The total]({github.upload(png())})"))
    sent = model.last(BUILD).text
    assert {"claude": '"media_type"', "codex": '"input_image"', "gemini": '"inlineData"'}[agent] in sent
    assert sent.count(base64.b64encode(png()).decode()) == 1
