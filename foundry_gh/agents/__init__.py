"""Coding agents, over the Agent Client Protocol: how each is started, talked to and ended."""
