"""Files as tables, through DuckDB."""
