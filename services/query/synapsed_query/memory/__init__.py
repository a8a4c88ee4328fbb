"""Memory: what agents and people have written, which cannot be rebuilt."""
