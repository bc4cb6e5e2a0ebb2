"""The workflows that `foundry ci install` adds to a repo, and the scripts that they run on a bare Python."""
