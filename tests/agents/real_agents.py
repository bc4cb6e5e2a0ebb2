"""Pointing the real agents at the scripted model, with dummy credentials in a throw-away home."""

import base64
import json
import os
import shutil
import socket
import ssl
import subprocess

import pytest

PROGRAMS = {"claude": "claude-agent-acp", "codex": "codex-acp", "gemini": "gemini"}
API_KEY = "dummy-api-key"
_SIGN_IN_HOSTS = ("*.claude.com", "*.anthropic.com", "*.googleapis.com", "*.openai.com", "chatgpt.com")


def only(*agents):
    return pytest.mark.parametrize("agent", agents, indirect=True)


def require_isolation(*agents):
    behind_the_macos_firewall = os.environ.get("OFFLINE_GROUP") == str(os.getgid())
    if [name for _, name in socket.if_nameindex()] != ["lo"] and not behind_the_macos_firewall:
        pytest.fail("Real agents start only where loopback is the only network. Run `make test-agents`.", pytrace=False)
    for agent in agents:
        if not shutil.which(PROGRAMS[agent]):
            pytest.fail(f"{PROGRAMS[agent]} is not on PATH. Run `make test-agents`.", pytrace=False)


def with_api_keys(home, model, codex_auth='env_key = "OPENAI_API_KEY"'):
    """Prepares `home`, and returns the variables that Foundry needs, for all three agents."""
    require_isolation()
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    # Only a provider of its own keeps Codex from trying WebSockets first.
    (home / ".codex" / "config.toml").write_text(
        f'model_provider = "scripted"\n[model_providers.scripted]\nname = "Scripted"\nbase_url = "{model.url}/v1"\n'
        f'wire_api = "responses"\nrequest_max_retries = 0\nstream_max_retries = 1\n{codex_auth}\n'
    )
    return {
        "ANTHROPIC_BASE_URL": model.url,
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "CODE_ASSIST_ENDPOINT": model.url,
        "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{model.url}/token",
        "GEMINI_MODEL": "gemini-scripted",
        **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), API_KEY),
    }


def subscribe(agent, home, model, *, expired):
    """Signs the user in, and returns their credential file. A refresh gives `new-access` and `new-refresh`."""
    expires = 1_000_000_000_000 if expired else 4_000_000_000_000
    tokens = {"access_token": "old-access", "refresh_token": "old-refresh"}
    scopes = ["user:inference", "user:profile"]
    model.fresh_tokens = {"access_token": "new-access", "refresh_token": "new-refresh", "expires_in": 28800}
    if agent == "claude":
        model.fresh_tokens["scope"] = " ".join(scopes)
        oauth = {"accessToken": "old-access", "refreshToken": "old-refresh", "expiresAt": expires, "scopes": scopes}
        path, content = home / ".claude/.credentials.json", {"claudeAiOauth": oauth | {"subscriptionType": "max"}}
    elif agent == "codex":
        with_api_keys(home, model, codex_auth="requires_openai_auth = true")
        claims = {"email": "a@example.com", "https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
        identity = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"
        content = {"tokens": tokens | {"id_token": identity, "account_id": "account"}}
        path, content["last_refresh"] = home / ".codex/auth.json", f"{2001 if expired else 2096}-01-01T00:00:00Z"
    else:
        path, content = home / ".gemini/oauth_creds.json", tokens | {"expiry_date": expires, "token_type": "Bearer"}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def stand_in_for_sign_in_hosts(model, folder):
    """Returns the variables that send an agent's HTTPS requests to the scripted server, and make it trust that."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    names = ",".join(f"DNS:{host}" for host in _SIGN_IN_HOSTS)
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=scripted", "-days", "1"]
    command += ["-addext", f"subjectAltName={names}", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    model.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    model.tls.load_cert_chain(certificate, key)
    return {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(certificate)}
