"""Making C and C++ parse without running the preprocessor, by blanking what a grammar trips on."""

import re
from collections.abc import Iterator

from synapsed_shared.parsing.languages.row import blank

_Span = tuple[int, int]

_COMMENT_OR_STRING = re.compile(
    rb"""//[^\n]*|/\*.*?(?:\*/|\Z)|R"(\w{0,16})\(.*?(?:\)\1"|\Z)"""
    rb"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.\w{0,8})'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(rb"^[ \t]*+#[ \t]*+(\w*)((?:[^\n\\]|\\\n?)*+)", re.MULTILINE)
_CONDITIONAL = re.compile(rb"^[ \t]*+#(if|elif|elseif|else|endif)\b(.*)", re.MULTILINE)
_COMMENT = b"\f"

_NAME = rb"(?:_{0,2}[A-Z][A-Z0-9_]{2,}+|__[a-z_]++|_[A-Z][a-z]\w*_)\b"
_ARGUMENTS = rb"\((?:[^();]|\((?:[^();]|\((?:[^();]|\([^();]*+\))*+\))*+\))*+\)"
_MACRO = re.compile(rb"\b(%b)([ \t]*+%b)?" % (_NAME, _ARGUMENTS))
_TOKEN_BEFORE = re.compile(rb"\w+|\S|")
_SPECIFIERS = (
    rb"(?:auto|void|bool|char|int|long|short|float|double|unsigned|struct|class|enum|union|static"
    rb"|inline|extern|typedef|template|namespace|using|constexpr|explicit|virtual|friend)\b"
)
# A whole declaration follows, with a type of its own.
_DECLARATION = re.compile(
    rb"\s*+(?:%b|~|operator\s+\w|(?:const\s++)?+(?!operator\b)[A-Za-z_][\w:]*+(?:<|[\s*&]++[A-Za-z_]))"
    % _SPECIFIERS
)
_CONSTRUCTOR = re.compile(rb"\s++[\w:]++%b\s*+(?:noexcept\s*+)?:" % _ARGUMENTS)
_CLASS_HEAD = re.compile(rb"\s++(?!final\b)\w++\s*+(?:[{:<]|final\b)")
_FUNCTION_NAME = re.compile(rb"\s++[A-Za-z_][\w:]*+\s*+\(")
_BODY = re.compile(rb"\s*+\{")
# Macros for `try` and `catch`.
_HANDLER = re.compile(rb"_(?:TRY|CATCH)$")
# What an attribute can follow: a function's parameters, or a variable with a plain type.
_DECLARATOR = re.compile(
    rb"\s*+(?!(?:if|else|for|while|do|return|case)\b)(?:"
    rb"[\w~][^()=]*+%b(?:\s*+(?:const|noexcept|override)\b)*+"
    rb"|(?:static\s++)?+(?!(?:const|struct|enum|union|typedef|extern|unsigned|long)\b)"
    rb"[\w:<>]++[\s*]++(?!%b|const\b)[a-z]\w*+)" % (_ARGUMENTS, _SPECIFIERS)
)
_DECLARATOR_END = re.compile(rb"\s*+(?:[{;=]|%b)" % _NAME)
_LINE_END = re.compile(rb"[ \t\f]*+\n\s*+(?:[\w~}\[]|\Z)")
_TEMPLATE_END = re.compile(rb"\s*+>\s++[A-Za-z_]")
_STATEMENT_STARTS = (b"", b";", b"{", b"}", b":", b">", b"]")
_QUALIFIERS = frozenset(
    b"static inline extern const constexpr virtual explicit friend typedef template".split()
)
_NOT_TYPES = _QUALIFIERS | {b"volatile", b"struct", b"enum", b"union", b"return", b"else", b"new"}
# How far back the token before a macro is looked for.
_REACH = 2000
# Deeper conditionals keep all their branches, so that the work stays linear.
_MAX_NESTING = 20


def without_preprocessor(source: bytes) -> bytes:
    """`source` less its conditionals and the macros that act as keywords or attributes."""
    text = bytearray(source)
    # The code alone, for the patterns to look at.
    code = bytearray(_COMMENT_OR_STRING.sub(_masked, source))
    for start, end in _directive_spans(code, _DIRECTIVE):
        text[start:end] = code[start:end] = blank(source[start:end])
    for macro in _MACRO.finditer(bytes(code)):
        if span := _decoration(macro, code):
            start, end = span
            text[start:end] = code[start:end] = blank(source[start:end])
            if code.startswith(b"\n", start - 1) and code.startswith(b"\n", end):
                # An empty line would part a definition from the comment above it.
                text[start : start + 2] = b"//"
    return bytes(text)


def without_conditionals(source: bytes) -> bytes:
    """`source` less its `#if` lines, which the grammars of C# and Swift allow in few places."""
    if b"#if" not in source:
        return source
    text = bytearray(source)
    code = bytearray(_COMMENT_OR_STRING.sub(_masked, source))
    for start, end in _directive_spans(code, _CONDITIONAL):
        text[start:end] = blank(source[start:end])
    return bytes(text)


def _masked(match: re.Match[bytes]) -> bytes:
    return (_COMMENT if match[0].startswith(b"/") else b'"') * len(match[0])


def _directive_spans(code: bytearray, directives: re.Pattern[bytes]) -> Iterator[_Span]:
    """What to blank so that one reading of the conditionals is left. Hides the rest in `code`."""
    # For each open conditional: where its branch starts, whether that branch is left out, and
    # whether the later ones are.
    branches: list[tuple[int, bool, bool]] = []
    for directive in directives.finditer(bytes(code)):
        word, (start, end) = directive[1], directive.span()
        if word in (b"define", b"include"):
            code[start:end] = b" " * (end - start)
            # The grammar ends a macro at its first comment.
            for comment in re.finditer(rb"\f++(?=[^\n]*\S)", directive[0]):
                yield start + comment.start(), start + comment.end()
            continue
        yield start, end
        if word.startswith(b"if"):
            branches.append((end, directive[2].strip() == b"0", False))
        elif word.startswith((b"el", b"endif")) and branches:
            opened, is_dropped, is_settled = branches.pop()
            if len(branches) > _MAX_NESTING:
                is_dropped = is_settled = False
            elif is_dropped:
                yield opened, start
            elif word != b"endif":
                # Branches that each hold part of one construct cannot be read one after another.
                is_settled = not _is_whole(code[opened:start])
            if word != b"endif":
                branches.append((end, is_settled, is_settled))


def _is_whole(branch: bytearray) -> bool:
    last = bytes(branch.rstrip()[-1:])
    return (
        branch.count(b"{") == branch.count(b"}")
        and branch.count(b"(") == branch.count(b")")
        # With no statement in it, a branch that ends in a brace is the end of an initialiser.
        and (last in (b"", b";", b",") or (last == b"}" and b")" in branch))
    )


def _decoration(macro: re.Match[bytes], code: bytearray) -> _Span | None:
    """The part of `macro` that stands where the grammar allows no name or call."""
    start, end = macro.span()
    behind = bytes(code[max(0, start - _REACH) : start]).rstrip()
    before = token[0][::-1] if (token := _TOKEN_BEFORE.match(behind[:-40:-1])) else b""
    is_decoration: object = None
    if before == b",":
        return macro.span(2) if macro[2] and _TEMPLATE_END.match(code, end) else None
    if before in (b"class", b"struct"):
        is_decoration = _CLASS_HEAD.match(code, end)
    elif before in _STATEMENT_STARTS and _HANDLER.search(macro[1]) and _BODY.match(code, end):
        is_decoration = True
    elif before in _STATEMENT_STARTS or before in _QUALIFIERS:
        is_decoration = _DECLARATION.match(code, end) or _CONSTRUCTOR.match(code, end)
        if not is_decoration and (macro[2] or b"_" in macro[1]) and before not in _QUALIFIERS:
            is_decoration = _LINE_END.match(code, end)
    elif before not in _NOT_TYPES and (before == b"*" or before[:1].isalpha()):
        is_decoration = _FUNCTION_NAME.match(code, end)
    if not is_decoration and _DECLARATOR_END.match(code, end):
        statement = behind[max(map(behind.rfind, (b";", b"{", b"}"))) + 1 :]
        is_decoration = _DECLARATOR.fullmatch(statement.rpartition(b": ")[2].rpartition(b":\n")[2])
    return (start, end) if is_decoration else None
