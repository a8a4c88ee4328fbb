"""Include and exclude patterns, written as in a .gitignore file."""

import re
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from synapsed_shared.errors import InvalidRequest


def compile_patterns(lines: Sequence[str]) -> GitIgnoreSpec | None:
    try:
        return GitIgnoreSpec.from_lines(lines) if lines else None
    except (ValueError, re.error) as error:
        raise InvalidRequest(
            f"The patterns {list(lines)} cannot be used ({error}). Write them as in .gitignore."
        ) from None
