"""The sandbox around an agent, and around anything that it could have written."""
