"""The lines of a hit that best show why it matched."""

from collections import Counter
from collections.abc import Sequence

from synapsed_shared.words import index_words

_LINES = 3
_WIDTH = 120


def excerpt(lines: Sequence[str], first_number: int, words: Sequence[str], known: str) -> str:
    """Numbered lines, the best first. A line that only repeats ``known`` comes last."""
    wanted = set(words)
    # Stemming may change a word's last letters, but this much of it is in the line as written.
    stems = {word[: max(len(word) - 2, 3)][:4] for word in words}
    matches = {}
    for position, line in enumerate(lines):
        lowered = line.lower()
        might_match = not line.isascii() or any(stem in lowered for stem in stems)
        if might_match and (found := wanted.intersection(index_words(line).split())):
            matches[position] = found
    lines_with = Counter(word for found in matches.values() for word in found)

    def is_known(position: int) -> bool:
        return lines[position].strip(" \t:{") in known

    def merit(position: int) -> tuple[bool, float]:
        return not is_known(position), sum(1 + 1 / lines_with[word] for word in matches[position])

    chosen = sorted(matches, key=merit, reverse=True)[:_LINES]
    if len(chosen) < 2:
        opening = (p for p in range(min(len(lines), 12)) if p not in matches and not is_known(p))
        chosen += [p for p in opening if any(map(str.isalnum, lines[p]))][: 2 - len(chosen)]
    return "\n".join(f"{first_number + p}: {_window(lines[p].strip(), stems)}" for p in chosen)


def _window(line: str, stems: set[str]) -> str:
    if len(line) <= _WIDTH:
        return line
    lowered = line.lower()
    first_match = min((at for stem in stems if (at := lowered.find(stem)) >= 0), default=0)
    start = 0 if first_match < _WIDTH // 2 else min(first_match - 20, len(line) - _WIDTH)
    return "…" * bool(start) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
