"""History as a whole: its records and traces, its size, archives, backups, and the check that it adds up."""
