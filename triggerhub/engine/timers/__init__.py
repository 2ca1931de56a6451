"""What is due: slots, polls, deadlines and lost leases."""
