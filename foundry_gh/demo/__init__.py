"""A whole job with no account: stand-ins for GitHub and an agent, which the tests use too."""
