"""Connecting MCP clients: their configuration files, the agent skill and hooks."""
