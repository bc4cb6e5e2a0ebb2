"""The operator's settings, and in `policy` a repo's."""

from .environment import github_token, runner_environment, secret_values
from .load import load_settings

__all__ = ["github_token", "load_settings", "runner_environment", "secret_values"]
