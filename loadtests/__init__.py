"""Agents by the hundred against a real service: ``python -m loadtests --help``."""
