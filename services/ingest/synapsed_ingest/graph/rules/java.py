"""Java's import rules."""

from synapsed_ingest.graph.rules.base import PackageRules


class JavaRules(PackageRules):
    guesses_free_names = False
    methods_in_other_files = False
