"""Sage's hidden state: what the template loads ahead, and what a fork must reset or mend."""
