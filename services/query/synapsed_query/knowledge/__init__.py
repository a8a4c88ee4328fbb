"""The knowledge graph: named entities, observations about them, and relations between them."""
