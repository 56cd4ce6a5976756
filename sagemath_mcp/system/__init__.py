"""System calls and confinement. Standard library only, for both sides."""
