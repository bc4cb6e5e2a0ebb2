"""The ways to keep Foundry running. This stands apart from the wizard, which `--help` must not import."""

from enum import StrEnum


class RunMode(StrEnum):
    SERVICE = "service"
    CRON = "cron"
    NONE = "none"
