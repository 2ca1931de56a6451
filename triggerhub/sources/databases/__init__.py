"""Tables and queries in databases, through SQLAlchemy."""
