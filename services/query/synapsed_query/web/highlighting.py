"""Source as styled runs of text. The page makes elements of them, so none is ever read as HTML."""

import functools
from collections.abc import Sequence

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.lexers.special import TextLexer

# A style ("" for none) and its text.
Run = tuple[str, str]

# The first that covers a token is its style.
_STYLES = {
    "Comment.Preproc": "keyword",
    "Comment": "comment",
    "Literal.String": "string",
    "Literal.Number": "constant",
    "Keyword.Constant": "constant",
    "Keyword.Type": "type",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Name.Function": "function",
    "Name.Decorator": "function",
    "Name.Class": "type",
    "Name.Exception": "type",
    "Name.Tag": "type",
    "Name.Builtin": "constant",
    "Generic.Heading": "function",
    "Generic.Subheading": "function",
}


def highlight(path: str, lines: Sequence[str]) -> list[list[Run]]:
    """The runs of each line. The first line should start outside any string or comment."""
    highlighted: list[list[Run]] = [[]]
    # Unprocessed, since get_tokens would drop blank lines and break others at a lone CR.
    for _, token, value in _lexer(path).get_tokens_unprocessed("\n".join(lines) + "\n"):
        style = _style(str(token))
        for position, text in enumerate(value.split("\n")):
            if position:
                highlighted.append([])
            runs = highlighted[-1]
            if runs and runs[-1][0] == style:
                runs[-1] = style, runs[-1][1] + text
            elif text:
                runs.append((style, text))
    # A few lexers rewrite what they read, and the page must show the file as it is.
    highlighted += [[]] * (len(lines) - len(highlighted))
    return [
        runs if "".join(text for _, text in runs) == line else [("", line)]
        for line, runs in zip(lines, highlighted, strict=False)
    ]


@functools.lru_cache(maxsize=256)
def _lexer(path: str) -> Lexer:
    lexer: Lexer = (find_lexer_class_for_filename(path) or TextLexer)(startinline=True)
    return lexer


@functools.cache
def _style(token_name: str) -> str:
    return next(
        (s for name, s in _STYLES.items() if f"{token_name}.".startswith(f"Token.{name}.")), ""
    )
