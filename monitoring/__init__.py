"""The read side: state, statistics, explanations, the dashboard, metrics, and the commands that show them."""
