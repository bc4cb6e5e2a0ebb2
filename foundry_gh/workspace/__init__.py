"""Git: Foundry's own clone of a repo, and the worktrees in which agents edit. Needs git 2.34 or later."""
