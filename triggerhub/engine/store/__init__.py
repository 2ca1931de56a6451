"""What the stages share: the unit of work, locks and batching."""
