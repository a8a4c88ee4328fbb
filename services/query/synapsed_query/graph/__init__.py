"""The one graph of code, memories and knowledge-graph entities."""
