"""A whole policy, and running it."""
