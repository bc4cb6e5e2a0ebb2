"""What the stories are told with: Foundry's commands, a scripted agent, and a clock that can be moved on."""
