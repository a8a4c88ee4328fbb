"""Binding a call by its name alone. Every answer from here is `likely`, never `resolved`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.values import UNBOUND, Is, Value
from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import plain_name
from synapsed_shared.roles import Role, role_of

if TYPE_CHECKING:
    from synapsed_ingest.graph.resolver import Resolver
    from synapsed_ingest.graph.workspace import File

# With more namesakes than this, checking whether they all override one of them is not worth it.
MAX_FAMILY = 40
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

Candidate = tuple[str, str]


class Guesses:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._workspace = resolver.workspace

    def method(self, user: File, name: str, hint: str, may_be_foreign: bool = False) -> Value:
        """The method meant by `hint.name(...)`, when the type of `hint` is not evident."""
        if not self._workspace.offered(keys.method(user.family, name)):
            return UNBOUND
        weak = may_be_foreign or name in user.language.builtin_methods or name.startswith("__")
        return self._workspace.remember(self._method, user, name, _last_word(hint), weak) or UNBOUND

    def _method(self, user: File, name: str, word: str, weak: bool) -> Value:
        """A `weak` name counts only where the variable is named after the method's type."""
        candidates = self._visible(user, keys.method(user.family, name))
        named = [c for c in candidates if _owner_word(c[1]) == word] if word else []
        if weak:
            candidates = named
        for group in (named, candidates):
            for narrowed in (group, [each for each in group if each[0] == user.path]):
                if found := self._root_of(tuple(narrowed), name):
                    return found.doubted()
        return UNBOUND

    def free(self, user: File, name: str) -> Value:
        """The top-level symbol meant by a name that nothing imports."""
        candidates = self._visible(user, keys.top_level(user.family, name))
        if 1 < len(candidates) <= MAX_FAMILY:
            candidates = user.rules.prefer(candidates, user.path)
        if len(candidates) != 1:
            return UNBOUND
        path, symbol = candidates[0]
        found = self._resolver.symbol(self._workspace.file(path), symbol)
        return found.doubted() if user.rules.is_global(found.kind, found.file) else UNBOUND

    def has_rivals(self, user: File, guess: Value) -> bool:
        """Whether a call that likely runs `guess` may run a namesake that does not override it."""
        if guess.tag != Is.SYMBOL:
            return False
        name = plain_name(guess.name)
        return bool(self._workspace.remember(self._has_rivals, user, name, guess.kind == "method"))

    def _has_rivals(self, user: File, name: str, is_method: bool) -> bool:
        key = keys.method if is_method else keys.top_level
        candidates = tuple(self._visible(user, key(user.family, name)))
        return len(candidates) > 1 and not (is_method and self._root_of(candidates, name))

    def _visible(self, user: File, key: str) -> list[Candidate]:
        """Product code never calls into tests or examples, and they seldom call each other's."""
        offered = self._workspace.offered(key)
        source = self._workspace.remember(self._in_source, key) or []
        if _role(user.path) == Role.SOURCE or len(source) == len(offered):
            return source
        if visible := source + [each for each in offered if each[0] == user.path]:
            return visible
        folder = user.path.rpartition("/")[0]
        return [each for each in offered if each[0].rpartition("/")[0] == folder] or offered

    def _in_source(self, key: str) -> list[Candidate]:
        return [each for each in self._workspace.offered(key) if _role(each[0]) == Role.SOURCE]

    def _root_of(self, candidates: tuple[Candidate, ...], name: str) -> Value | None:
        if not 0 < len(candidates) <= MAX_FAMILY:
            return None
        return self._workspace.remember(self._most_overridden, candidates, name)

    def _most_overridden(self, candidates: tuple[Candidate, ...], name: str) -> Value | None:
        """The one method that the other candidates override, if there is one."""
        roots = set()
        for path, symbol in candidates:
            method = self._resolver.symbol(self._workspace.file(path), symbol)
            if len(candidates) == 1:
                return method
            owner = self._resolver.symbol(method.file, symbol.rpartition(".")[0], Is.SUPER)
            above = self._resolver.hierarchy.member(owner, name, facts.CALL)
            if above is None or (above.file.path, above.name) not in candidates:
                roots.add(method)
            if len(roots) > 1:
                return None
        return roots.pop() if roots else None


@lru_cache(maxsize=8192)
def _role(path: str) -> Role:
    return role_of(path, "code")


@lru_cache(maxsize=8192)
def _owner_word(method: str) -> str:
    return _last_word(method.rpartition(".")[0])


@lru_cache(maxsize=8192)
def _last_word(name: str) -> str:
    return "".join(_WORD.findall(plain_name(name))[-1:]).lower()
