"""A file per page, or per family of controls."""
