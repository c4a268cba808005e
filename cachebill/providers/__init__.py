"""Each provider's details: its usage dialect, its models' names and its cache rules."""
