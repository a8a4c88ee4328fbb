"""The operations over HTTP: MCP and REST on one port."""
