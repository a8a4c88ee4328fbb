"""Bash's row of the language table."""

from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language

BASH = Language(
    name="bash",
    extensions=(".sh", ".bash"),
    filenames=(".bashrc", ".bash_profile", ".bash_aliases", ".profile", "PKGBUILD"),
    grammar="bash",
    queries=("bash",),
    values={"word": s.NAME, "variable_name": s.NAME},
)
