"""Whether two pieces of source are the same but for formatting and comments.

A fingerprint is a piece's syntax tree, flattened, with each choice that a formatter makes spelt
one way. It is never stored: both sides are always read by the grammar of the day.
"""

from synapsed_shared.parsing.fingerprint.excerpt import Excerpt
from synapsed_shared.parsing.fingerprint.plain import has_other_names, plain_fingerprint
from synapsed_shared.parsing.languages import language_of

__all__ = ["Excerpt", "has_other_names", "is_same_code"]

_ACCESS = frozenset({".", "?.", "->", "::"})
_RECEIVERS = frozenset({"self", "this", "cls", "Self", "$", "static"})
# An overload or a setter says its name again.
_DEFINITIONS = ("function", "method")
# In these, a bare name in a method never means that method.
_NO_IMPLIED_RECEIVER = frozenset({"python", "javascript", "typescript", "tsx", "go", "rust", "php"})


def is_same_code(before: Excerpt, after: Excerpt, *, docstrings: bool = True) -> bool:
    """A definition is still the same under a new name, or in a class with a new name.

    This runs a grammar, which can hang or crash: call it in a process that can be killed.
    """
    # Loaded here so that callers who only describe an Excerpt never pay for tree-sitter.
    from synapsed_shared.parsing.fingerprint.tree import STRUCTURE, tree_fingerprints

    try:
        prints = tree_fingerprints(before, after, docstrings)
    except RecursionError:
        prints = None
    old, new = prints or (plain_fingerprint(after.path, each) for each in (before, after))
    if len(old) != len(new):
        return False
    seen, nodes, is_defined = ["", ""], [""], False
    needs_receiver = after.kind == "method" and language_of(after.path) in _NO_IMPLIED_RECEIVER
    for position, (was, now) in enumerate(zip(old, new, strict=True)):
        if was != now and (was, now) != (before.owner, after.owner):
            # Changing something else of that name is an edit: `other.name`, `f(name=1)`, a key.
            if seen[-1] in _ACCESS:
                is_own = seen[-2] in _RECEIVERS or seen[-2] == before.owner
            else:
                is_label = old[position + 1 : position + 2] in (["="], [":"])
                is_header = nodes[-1].startswith(_DEFINITIONS) or seen[-1] == "@"
                is_own = is_header or not (needs_receiver or is_label)
            if (was, now) != (before.name, after.name) or (is_defined and not is_own):
                return False
            is_defined = True
        if not was.startswith(STRUCTURE):
            seen.append(was)
        elif was != STRUCTURE:
            nodes.append(was.removeprefix(STRUCTURE))
        elif len(nodes) > 1:
            nodes.pop()
    return True
