"""Locust users: agents that search, follow the graph and keep notes, and one who edits files."""

import itertools
import random
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from locust import User, task
from locust.env import Environment

from benchmarks.workload import Symbol, Workload, define
from loadtests.transports import (
    TIMEOUT_SECONDS,
    Endpoint,
    Rest,
    Sse,
    StreamableHttp,
    Transport,
)

EDIT = "save to searchable"
# An agent then deletes its oldest note, so that the store's size levels off.
_NOTES_KEPT = 2
_EDITED_FILES = 50
_POLL_SECONDS = 0.1


class WrongAnswer(Exception):
    pass


class Note(NamedTuple):
    id: str
    symbol: Symbol
    word: str


@dataclass
class Plan:
    """What the users of one run share."""

    workload: Workload
    endpoints: list[Endpoint]
    # Each user makes one call in each period. With 0, one call follows another.
    period: float
    numbers: "itertools.count[int]" = field(default_factory=itertools.count)
    connected: int = 0


class Site(Environment):
    plan: Plan


class _Client(User):
    abstract = True
    transport: Callable[[Endpoint], Transport]

    def __init__(self, environment: Site) -> None:
        super().__init__(environment)
        self.plan, self.workload = environment.plan, environment.plan.workload
        number = next(self.plan.numbers)
        self.random = random.Random(f"{self.plan.period} {number}")
        self._endpoint = self.plan.endpoints[number % len(self.plan.endpoints)]
        self._connection: Transport | None = None

    def on_start(self) -> None:
        self.attempt("connect", time.perf_counter(), self._connected)
        self.plan.connected += 1
        self._period_start = time.perf_counter()

    def on_stop(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def next_turn(self) -> float:
        """Wait for a random moment of the next period, and return when the call was due.

        The schedule ignores how long calls take. So a slow service gets no rest, and a call that
        had to wait for the one before is charged for that wait.
        """
        if not self.plan.period:
            return time.perf_counter()
        due = self._period_start + self.random.random() * self.plan.period
        self._period_start += self.plan.period
        time.sleep(max(0, due - time.perf_counter()))
        return min(due, time.perf_counter())

    def attempt(self, name: str, due: float, action: Callable[[], object]) -> None:
        failure = None
        try:
            action()
        except Exception as error:
            failure = error
            if not isinstance(error, WrongAnswer):
                self.on_stop()
        self.environment.events.request.fire(
            request_type=type(self).__name__,
            name=name,
            response_time=1000 * (time.perf_counter() - due),
            response_length=0,
            exception=failure,
        )

    def call(self, tool: str, **arguments: Any) -> Any:
        return self._connected().call(f"synapse_{tool}", arguments)

    def finds(self, symbol: Symbol) -> bool:
        hits = self.call("hybrid_query", query=symbol.name)["results"]
        return any((hit.get("path"), hit["name"]) == symbol for hit in hits)

    def _connected(self) -> Transport:
        self._connection = self._connection or type(self).transport(self._endpoint)
        return self._connection


class Agent(_Client):
    abstract = True

    def __init__(self, environment: Site) -> None:
        super().__init__(environment)
        self._notes: deque[Note] = deque()

    @task
    def work(self) -> None:
        shares = {
            self.search_by_phrase: 50,
            self.search_by_name: 20,
            self.neighbors: 12,
            self.impact: 3,
            self.remember if len(self._notes) <= _NOTES_KEPT else self.delete_note: 5,
        }
        for read_back in (self.recall, self.search_notes):
            action = read_back if self._notes else self.remember
            shares[action] = shares.get(action, 0) + 5
        [action] = self.random.choices(list(shares), list(shares.values()))
        self.attempt(action.__name__.replace("_", " "), self.next_turn(), action)

    def search_by_phrase(self) -> None:
        phrase = self.random.choice(self.workload.phrases)
        found = self.call("hybrid_query", query=phrase)
        _expect(found["results"], f"Nothing was found for {phrase!r}, which is in the code.")
        _expect(found["vector_retrieval_used"], "A search went without its vector channel.")

    def search_by_name(self) -> None:
        symbol = self._symbol()
        _expect(self.finds(symbol), f"A search for its name did not find {symbol.scope}.")

    def neighbors(self) -> None:
        symbol = self._symbol()
        found = self.call("graph_neighbors", entity_id=symbol.scope)
        _expect(found["entity"]["name"] == symbol.name, f"{symbol.scope} was taken for another.")
        _expect(found["neighbors"], f"{symbol.scope} has no neighbour, not even its file.")

    def impact(self) -> None:
        symbol = self._symbol()
        found = self.call("impact", target=symbol.scope)
        _expect(symbol.name in found["target"], f"{symbol.scope} was taken for another.")

    def remember(self) -> None:
        symbol, word = self._symbol(), _new_word()
        text = f"Ticket {word}: {symbol.name} {self.random.choice(self.workload.phrases)}."
        stored = self.call("remember", text=text, target_scope=symbol.scope)
        self._notes.append(Note(stored["entity_id"], symbol, word))

    def delete_note(self) -> None:
        note = self._notes.popleft()
        _expect(self.call("update_memory", id=note.id, action="delete")["deleted"], "Not deleted.")

    def recall(self) -> None:
        note = self.random.choice(self._notes)
        found = self.call("recall", scopes=[note.symbol.scope], limit=100)["memories"]
        _expect(note.id in str(found), f"A note on {note.symbol.scope} was not recalled.")

    def search_notes(self) -> None:
        note = self.random.choice(self._notes)
        found = self.call("memory_search", query=f"{note.word} {note.symbol.name}")["results"]
        times = [hit["entity_id"] for hit in found].count(note.id)
        _expect(times == 1, f"A note on {note.symbol.scope} was found {times} times by its words.")

    def _symbol(self) -> Symbol:
        return self.random.choice(self.workload.symbols)


class SseAgent(Agent):
    transport = Sse


class StreamableHttpAgent(Agent):
    transport = StreamableHttp


class RestAgent(Agent):
    transport = Rest


class Editor(_Client):
    """Saves a file with a new function in place of its last one, and searches until it shows."""

    fixed_count = 1
    transport = Rest

    def __init__(self, environment: Site) -> None:
        super().__init__(environment)
        files = self.workload.files
        chosen = self.random.sample(files, min(len(files), _EDITED_FILES))
        self._originals = itertools.cycle([(file, file.read_bytes()) for file in chosen])

    @task
    def edit(self) -> None:
        self.next_turn()
        file, original = next(self._originals)
        symbol = Symbol(self.workload.path(file), f"edited_{_new_word()}")
        file.write_bytes(original)
        define(file, symbol.name)
        saved = time.perf_counter()

        def search_until_found() -> None:
            time.sleep(_POLL_SECONDS)
            while not self.finds(symbol):
                waited = time.perf_counter() - saved
                _expect(waited < TIMEOUT_SECONDS, f"An edit of {symbol.path} never showed.")
                time.sleep(max(_POLL_SECONDS, waited / 4))

        self.attempt(EDIT, saved, search_until_found)


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise WrongAnswer(otherwise)


def _new_word() -> str:
    """All letters, since digits would split it into words that others share."""
    return uuid.uuid4().hex[:12].translate(str.maketrans("0123456789", "ghjkmnpqrt"))
