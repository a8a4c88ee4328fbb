"""The lines of a hit that best show why it matched."""

from collections.abc import Sequence

from synapsed_shared.words import index_words

_LINES = 3
_WIDTH = 120


class Excerpts:
    """For the words of one query."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = set(words)
        # Stemming may change a word's last letter; the rest is in the line as written.
        self._stems = {w[:-1] if len(w) > 4 or w[1:].endswith("i") else w for w in words}

    def of(self, lines: list[str], first_number: int, known: str) -> str:
        """Numbered lines, the best first. A line that only repeats ``known`` comes last."""
        text = "\n".join(lines)
        folded = text.lower()
        if not text.isascii():
            folded = "\n".join(s.lower() if s.isascii() else index_words(s) for s in lines)
        ranked = []
        for order, position in enumerate(self._likeliest(folded)[: _LINES + 2]):
            # A stem may lie inside another word, so the likeliest lines are checked properly.
            line = lines[position]
            if found := len(self._words.intersection(index_words(line).split())):
                ranked.append((_repeats(line, known), -found, order, position))
        chosen = [position for *_, position in sorted(ranked)[:_LINES]]
        for position, line in enumerate(lines[:12] if len(chosen) < 2 else ()):
            if position not in chosen and not _repeats(line, known) and any(map(str.isalnum, line)):
                chosen.append(position)
                if len(chosen) == 2:
                    break
        shown = [f"{first_number + p}: {_window(lines[p].strip(), self._stems)}" for p in chosen]
        return "\n".join(shown)

    def _likeliest(self, folded: str) -> list[int]:
        """The positions of the lines with the most stems, the rarer ones counting for more."""
        merits: dict[int, float] = {}
        for stem in self._stems:
            having, position, start = [], 0, 0
            while (at := folded.find(stem, start)) >= 0:
                position += folded.count("\n", start, at)
                having.append(position)
                if (start := folded.find("\n", at)) < 0:
                    break
            for position in having:
                merits[position] = merits.get(position, 0) + 1 + 1 / len(having)
        return sorted(sorted(merits), key=merits.__getitem__, reverse=True)


def _repeats(line: str, known: str) -> bool:
    return line.strip(" \t:{") in known


def _window(line: str, stems: set[str]) -> str:
    if len(line) <= _WIDTH:
        return line
    lowered = line.lower()
    longest = max((stem for stem in stems if stem in lowered), key=len, default="")
    match = lowered.find(longest)
    start = 0 if match < _WIDTH // 2 else min(match - 30, len(line) - _WIDTH)
    return "…" * bool(start) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
