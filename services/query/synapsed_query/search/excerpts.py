"""The lines of a hit that best show why it matched."""

from collections.abc import Sequence
from itertools import compress, count

from synapsed_shared.words import index_words

_LINES = 3
_WIDTH = 120


class Excerpts:
    """For the words of one query."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = set(words)
        # Stemming may change a word's last letter; the rest is in the line as written.
        stems = (w[:-1] if len(w) > 4 or w[1:].endswith("i") else w for w in words)
        self._stems = list(dict.fromkeys(stems))

    def of(self, lines: list[str], first_number: int, known: str) -> str:
        """Numbered lines, the best first. A line that only repeats ``known`` comes last."""
        ranked: list[tuple[bool, int, int, int]] = []
        for order, position in enumerate(self._likeliest(lines)[: _LINES + 2]):
            if len(ranked) == _LINES and not any(repeats for repeats, *_ in ranked):
                break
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

    def _likeliest(self, lines: list[str]) -> list[int]:
        """The positions of the lines with the most stems, the rarer ones counting for more."""
        text = "\n".join(lines)
        if not text.isascii():
            text = "\n".join(line if line.isascii() else index_words(line) for line in lines)
        text = text.lower()
        folded, merits = text.split("\n"), [0.0] * len(lines)
        for stem in filter(text.__contains__, self._stems):
            having = [position for position, line in enumerate(folded) if stem in line]
            merit = 1 + 1 / len(having)
            for position in having:
                merits[position] += merit
        return sorted(compress(count(), merits), key=merits.__getitem__, reverse=True)


def _repeats(line: str, known: str) -> bool:
    return line.strip(" \t:{") in known


def _window(line: str, stems: list[str]) -> str:
    if len(line) <= _WIDTH:
        return line
    lowered = line.lower()
    longest = max((stem for stem in stems if stem in lowered), key=len, default="")
    match = lowered.find(longest)
    start = 0 if match < _WIDTH // 2 else min(match - 30, len(line) - _WIDTH)
    return "…" * bool(start) + line[start : start + _WIDTH] + "…" * (start + _WIDTH < len(line))
