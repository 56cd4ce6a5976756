"""The REPL: try code exactly as an MCP client would run it."""
