"""Reading, profiling, comparing and validating data. `access` is the way in."""
