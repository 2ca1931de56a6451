"""Real processes under seeded faults, and a judge that takes nothing on trust: `python -m tests.faults --help`."""
