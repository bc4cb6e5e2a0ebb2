"""Setting up a machine and its repos, and checking them."""
