"""A pipeline's jobs by the values of one argument, such as the day."""
