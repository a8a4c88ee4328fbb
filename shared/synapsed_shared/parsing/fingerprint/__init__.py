"""Whether two pieces of source are the same but for formatting and comments.

A fingerprint is a piece's syntax tree, flattened, with each choice that a formatter makes spelt
one way. It is never stored: both sides are always read by the grammar of the day.
"""

from synapsed_shared.parsing.fingerprint.excerpt import Excerpt
from synapsed_shared.parsing.fingerprint.plain import plain_fingerprint

__all__ = ["Excerpt", "is_same_code"]

_ACCESS = frozenset({".", "?.", "->", "::"})
_RECEIVERS = frozenset({"self", "this", "cls", "Self", "$", "static"})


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
    seen, is_defined = ["", ""], False
    for was, now in zip(old, new, strict=True):
        if was != now and (was, now) != (before.owner, after.owner):
            # `other.name` is something else of that name, so changing it is an edit.
            is_own = seen[-1] not in _ACCESS or seen[-2] in _RECEIVERS or seen[-2] == before.owner
            if (was, now) != (before.name, after.name) or (is_defined and not is_own):
                return False
            is_defined = True
        if not was.startswith(STRUCTURE):
            seen.append(was)
    return True
