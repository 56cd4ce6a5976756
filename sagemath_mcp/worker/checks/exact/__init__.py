"""Proofs: whatever a function here returns is true, and it raises Unknown when it can't tell."""
