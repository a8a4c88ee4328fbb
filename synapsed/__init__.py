"""Synapsed: a local code-and-memory server for AI coding agents."""
