"""What things cost. Each prints figures for docs/performance.md."""
