"""One call: where it runs, its limits, its pictures and the wording of its result."""
