"""What a front end uses: the client, the registry of tools, and events."""
