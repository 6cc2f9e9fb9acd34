"""Whatever the user calls data, opened on the engine that suits it."""
