"""Scoring call edges against scip-python and scip-typescript, beside codegraph."""
