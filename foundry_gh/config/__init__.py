"""The operator's settings, and in `policy` and `plan` the YAML that people write."""

from foundry_gh.config.environment import github_token, runner_environment, secret_values
from foundry_gh.config.load import load_settings

__all__ = ["github_token", "load_settings", "runner_environment", "secret_values"]
