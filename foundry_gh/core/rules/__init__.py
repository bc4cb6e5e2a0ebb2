"""Each rule takes a case and gives a decision, or None for "not mine". `decide` holds their order."""
