"""Reviews: where each reviewer stands, and what is left for the agent to answer."""
