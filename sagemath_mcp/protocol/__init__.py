"""What the Executor and its processes say to each other. Standard library only, for both sides."""
