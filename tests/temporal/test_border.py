"""What the controller does with a bad address, no server, or work that no local run could have made."""

import asyncio
import shutil
import ssl
import subprocess
from contextlib import closing, suppress

import pytest
from msgspec.structs import replace

from foundry_gh.config import load_settings
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.run import Outcome, RunResult
from foundry_gh.remote.temporal_client import TemporalClient, tls_for
from foundry_gh.remote.wire import Job, ProgressReport, Ticket, decode
from foundry_gh.workspace import bundles
from foundry_gh.workspace.clone import Clone
from tests.harness.agent import BUILD, report, until, write
from tests.temporal.fleet import Fleet, free_port, temporal
from tests.temporal.test_workers import eventually


def test_any_address_but_loopback_needs_tls_and_a_credential(tmp_path):
    settings = load_settings({"FOUNDRY_HOME": str(tmp_path), "TEMPORAL_ADDRESS": "127.0.0.1.invalid:7233"})
    with pytest.raises(FoundryError, match="Set TEMPORAL_API_KEY"):
        tls_for(settings)
    assert tls_for(replace(settings, temporal_api_key="a-key"))
    assert not tls_for(replace(settings, temporal_address="localhost:7233"))


def test_a_server_behind_tls_is_reached_with_a_client_certificate_and_not_without(foundry, server, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    leaf = ["-addext", "basicConstraints=CA:FALSE", "-config", "/dev/null", "-keyout", key, "-out", cert]
    subprocess.run([*make.split(), *leaf], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key)
    tls.set_alpn_protocols(["h2"])
    tls.verify_mode = ssl.CERT_REQUIRED

    async def pour(source, sink):
        with closing(sink), suppress(OSError):
            while data := await source.read(65536):
                sink.write(data)

    async def forward(reader, writer):
        answers, requests = await asyncio.open_connection(*server.split(":"))
        await asyncio.gather(pour(reader, requests), pour(answers, writer))

    async def story():
        async with await asyncio.start_server(forward, "127.0.0.1", 0, ssl=tls) as front:
            address = f"127.0.0.1:{front.sockets[0].getsockname()[1]}"
            foundry.env |= {"TEMPORAL_ADDRESS": address, "TEMPORAL_TLS_CA": str(cert)}
            assert "is unreachable" in (await asyncio.to_thread(foundry.run, "workers", code=3)).err
            foundry.env |= {"TEMPORAL_TLS_CERT": str(cert), "TEMPORAL_TLS_KEY": str(key)}
            assert "No workers" in (await asyncio.to_thread(foundry.run, "workers")).out

    asyncio.run(story())


def test_a_task_waits_for_temporal_and_says_so(foundry, ci_repo, agent, tmp_path):
    port = free_port()
    fleet = Fleet(foundry, agent, f"127.0.0.1:{port}")
    issue = ci_repo.open_issue("Add tax")
    foundry.run("orchestrate")
    eventually(lambda: "is unreachable" in foundry.status().reason)
    with temporal(tmp_path, port):
        try:
            fleet.add("mac")
            until(lambda: issue.pulls)
        finally:
            fleet.close()
    assert len(foundry.json("peek", "shop")["runs"]) == 1


@pytest.mark.parametrize("claims_to_start_there", [False, True])
def test_a_commit_with_another_beneath_it_is_not_taken(foundry, fleet, ci_repo, tmp_path, claims_to_start_there):
    foundry.env["MAX_RETRIES"] = "1"
    issue = ci_repo.open_issue("Add tax")
    foundry.run("orchestrate")
    client = TemporalClient(load_settings(foundry.env)).connect()
    fleet.add("another", ENABLED_BACKENDS="claude")
    claim = client.poll("foundry-codex", "faulty")
    base = client.get(decode(claim.ticket, Ticket).job, Job).tips["trunk"]
    clone = Clone(shutil.copytree(next(foundry.home.glob("repos/*.git")), tmp_path / "copy.git"), "", "")
    beneath = clone.commit_files(base, {".github/workflows/ci.yml": b"Changed.\n"}, "Change CI")
    top = clone.commit_files(beneath, {"tax.py": b"RATE = 20\n"}, "Add tax")
    work = RunResult(Outcome.DONE, start=beneath if claims_to_start_there else base, commit=top, title="Add tax")
    client.complete(claim, ProgressReport("faulty", 1, work=work, bundle=bundles.pack(clone, [top], [base])))
    foundry.settle()
    assert "was not taken" in foundry.status().reason and not issue.pulls


def test_the_controller_signs_and_a_stopped_worker_sends_its_work_home(foundry, fleet, ci_repo, agent, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (foundry.user_home / ".gitconfig").write_text(
        f"[user]\nname=Maria\nemail=maria@example.com\nsigningkey={tmp_path}/key\n"
        "[gpg]\nformat=ssh\n[commit]\ngpgsign=true\n"
    )
    ci_repo.commit({".foundry.yml": "commit: {sign_off: true}\n"})
    fleet.add("mac")
    issue = ci_repo.open_issue("Add tax")
    agent.on(BUILD, write("rest.py"), report())
    with agent.pausing(BUILD, write("half.py")) as arrived:
        foundry.run("orchestrate")
        arrived()
        fleet.stop("mac")
    fleet.add("cloud")
    foundry.settle()
    (pr,) = issue.pulls
    commit = Clone(next(foundry.home.glob("repos/*.git")), "", "").git("cat-file", "commit", pr.head)
    assert pr.changed_files == ["half.py", "rest.py"]
    assert "gpgsig" in commit and "author Maria" in commit and commit.count("Signed-off-by") == 1
