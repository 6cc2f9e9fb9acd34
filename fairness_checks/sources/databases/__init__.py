"""Tables and queries in databases. Only the modules that need SQLAlchemy or DuckDB import them."""
