"""Reading Sage code without Sage. Standard library only, for both sides."""
