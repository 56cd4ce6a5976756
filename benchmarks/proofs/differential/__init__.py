"""Run the same inputs in forks of the warm template and in a Sage that never warmed up."""
