"""The way in from outside: the webhook trigger type, its senders and signatures, and payload contracts."""
