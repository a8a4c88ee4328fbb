"""PHP's row of the language table."""

from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

_LITERALS = words("""
    string encapsed_string heredoc integer float boolean array_creation_expression
""")

PHP = Language(
    name="php",
    extensions=(".php", ".phtml"),
    grammar="php",
    queries=("php",),
    values={
        "name": s.NAME,
        "variable_name": s.NAME,
        "null": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
)
