"""The only writer of run state: the gate, held events, joins, dispatch, completion, the scheduler and recovery."""
