"""What is known and what is chosen, folded from events. Nothing here draws or does I/O."""
