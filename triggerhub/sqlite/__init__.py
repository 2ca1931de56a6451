"""Django's SQLite backend, with migrations that never cause an id to be used twice."""
