"""Hybrid search: words, vectors and the graph, over code and memory."""
