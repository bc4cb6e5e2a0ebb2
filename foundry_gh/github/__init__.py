"""GitHub, in core's types: `reads` and `writes`, each given a `client.Client`."""
