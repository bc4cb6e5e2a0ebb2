from foundry_gh.config import load_settings
from foundry_gh.sandbox.environment import environment
from foundry_gh.sandbox.rules import Access, plan


def test_a_workers_agents_get_neither_of_its_temporal_keys(tmp_path):
    (key := tmp_path / "client.key").write_text("A key.")
    given = {"TEMPORAL_TLS_KEY": str(key), "TEMPORAL_API_KEY": "the-temporal-key", "AGENT_ENV": "TEMPORAL_API_KEY"}
    settings = load_settings({"FOUNDRY_HOME": str(tmp_path / "home"), **given})

    assert plan(settings, writable=[], readable=[tmp_path], hidden=[]).paths[key.resolve()] is Access.HIDDEN
    assert "TEMPORAL_API_KEY" not in environment(settings, temp=tmp_path, home=tmp_path, model_keys=True)
