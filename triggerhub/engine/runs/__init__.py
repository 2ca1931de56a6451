"""From a decision to a result: queue, claim and finish."""
