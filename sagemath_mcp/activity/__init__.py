"""What other processes can see of an Executor: a live socket, and the history."""
