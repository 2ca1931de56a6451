"""Reading, profiling, comparing and validating data. `access` is the entry point."""
