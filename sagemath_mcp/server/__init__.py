"""The MCP server: the tools, the styles of reply, the SDK and its wire."""
