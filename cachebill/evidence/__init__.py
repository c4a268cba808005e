"""What the counts of a run show, beyond what its log says."""
