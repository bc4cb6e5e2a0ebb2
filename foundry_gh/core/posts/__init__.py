"""What Foundry writes on issues and PRs, and in its reports."""
