"""Answers that are written to a budget of tokens: impact and context."""
