"""An engine's columns, by the names that a policy gives them."""
