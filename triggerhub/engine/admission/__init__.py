"""From an event to a decision: the rules, held events and joins."""
