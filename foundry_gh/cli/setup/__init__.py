"""The `foundry setup` wizard."""
