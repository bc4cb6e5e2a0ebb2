"""What maintainers say and do: remarks, commands, holds and approvals."""
