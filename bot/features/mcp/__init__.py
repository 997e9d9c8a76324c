"""Tools from the MCP servers that the owner configures."""
