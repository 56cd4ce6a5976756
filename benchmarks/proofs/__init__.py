"""Long runs on real Sage, which exit non-zero when something is wrong."""
