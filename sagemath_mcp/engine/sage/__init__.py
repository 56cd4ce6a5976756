"""Finding Sage, keeping a template of it running, and forking spares from that."""
