"""Parsing one file into symbols."""
