"""The operator's settings, and in `policy` and `plan` the YAML that people write."""

from .environment import github_token, runner_environment, secret_values
from .load import load_settings

__all__ = ["github_token", "load_settings", "runner_environment", "secret_values"]
