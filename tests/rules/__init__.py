"""Tables that ask the rules directly. They need no registry, git or network."""
