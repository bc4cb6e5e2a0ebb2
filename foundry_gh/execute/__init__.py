"""One run, from its spec to its result. Nothing here knows of the registry."""
