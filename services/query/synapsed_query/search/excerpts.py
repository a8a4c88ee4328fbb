"""The lines of a hit that best show why it matched."""

from collections import defaultdict
from collections.abc import Sequence

from synapsed_shared.words import index_words

_LINES = 3
_WIDTH = 120


def excerpt(lines: Sequence[str], first_number: int, words: Sequence[str], known: str) -> str:
    """Numbered lines, the best first. A line that only repeats ``known`` comes last."""
    # Stemming may change a word's last letter; the rest is in the line as written.
    stems = {word[:-1] if len(word) > 4 or word.endswith("i") else word for word in words}
    folded = [line.lower() if line.isascii() else index_words(line) for line in lines]
    merits: dict[int, float] = defaultdict(float)
    for stem in stems:
        having = [position for position, line in enumerate(folded) if stem in line]
        for position in having:
            merits[position] += 1 + 1 / len(having)

    def is_known(position: int) -> bool:
        return lines[position].strip(" \t:{") in known

    # A stem may lie inside another word, so the likeliest lines are checked properly.
    wanted = set(words)
    likeliest = sorted(merits, key=lambda position: (-merits[position], position))[: _LINES + 2]
    found = {p: len(wanted.intersection(index_words(lines[p]).split())) for p in likeliest}
    chosen = sorted(filter(found.get, likeliest), key=lambda p: (is_known(p), -found[p]))[:_LINES]
    if len(chosen) < 2:
        opening = (p for p in range(min(len(lines), 12)) if p not in chosen and not is_known(p))
        chosen += [p for p in opening if any(map(str.isalnum, lines[p]))][: 2 - len(chosen)]
    return "\n".join(f"{first_number + p}: {_window(lines[p].strip(), stems)}" for p in chosen)


def _window(line: str, stems: set[str]) -> str:
    if len(line) <= _WIDTH:
        return line
    lowered = line.lower()
    longest = max((stem for stem in stems if stem in lowered), key=len, default="")
    match = lowered.find(longest)
    start = 0 if match < _WIDTH // 2 else min(match - 30, len(line) - _WIDTH)
    return "…" * bool(start) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
