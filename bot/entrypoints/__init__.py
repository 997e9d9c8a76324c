"""The ways in that are not a chat platform: the command line, the web page, replay and MCP."""
