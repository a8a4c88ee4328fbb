"""Demo mode: a sample repository that changes, and an agent's notes about it."""
