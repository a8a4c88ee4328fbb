"""Recording the code that a memory is about, and judging whether it is still the same."""
