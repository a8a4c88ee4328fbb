"""Vectors from an OpenAI-compatible endpoint, such as Ollama's or llama.cpp's."""

import copy
import threading
import time
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Self

import httpx2
import msgspec
import numpy as np

from synapsed_shared.errors import Unavailable
from synapsed_shared.settings import Settings
from synapsed_shared.vectors import Vectors, normalize

# About 500 tokens, which most models take. One that takes fewer is given less.
_MAX_CHARACTERS = 2_000
_SHORT_ENOUGH_FOR_ANY = 100
_BATCH_TEXTS = 32
_BATCH_CHARACTERS = 8_000
_MAX_REPLY_BYTES = 2**24
# sqlite-vec's limit.
_MAX_DIMENSIONS = 8_192
# A search waits this long, and a second more for every so many characters.
_PROMPT_SECONDS = 2.0
_CHARACTERS_A_SECOND = 2_000
# Time for a server to load its model, or to work through other clients' requests.
_PATIENT_SECONDS = 90.0
_PROBE_PAUSE_SECONDS = 1.0
_PROBE_WAIT_SECONDS = 0.3
_PROBE = "Find where the session token is refreshed."
_SAME_MODEL_COSINE = 0.95
# Servers differ in how they refuse too much text. llama.cpp's way is 500.
_MAY_MEAN_TOO_LARGE = frozenset({400, 413, 422, 500})
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})


class _Item(msgspec.Struct):
    index: int
    embedding: list[float]


class _Answer(msgspec.Struct):
    data: list[_Item]


class _Refused(Unavailable):
    """Less text might be accepted."""


class EndpointEmbedder:
    """After a failure every call fails at once, until a probe finds the endpoint well again."""

    def __init__(self, settings: Settings) -> None:
        """Blocks, since only the endpoint knows how long its vectors are."""
        self._url = _embeddings_url(settings.embedding_url)
        self._model = settings.embedding_model
        key = settings.embedding_api_key
        if not (key.isascii() and key.isprintable()):
            raise Unavailable("SYNAPSE_EMBEDDING_API_KEY has a character that no key can have.")
        self._secrets = [key, self._url.password, *self._url.params.values()]
        self._client = httpx2.Client(
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key}"} if key else {}),
            # HTTP_PROXY must not carry text that is meant for this machine off it.
            trust_env=self._url.host not in _LOOPBACK,
        )
        self._patience = _PROMPT_SECONDS
        self._problem = ""
        self._lock = threading.Lock()
        self._probe: threading.Thread | None = None
        self._probed_at = 0.0
        self._reference = self._request([_PROBE], _PATIENT_SECONDS)[0]
        # Not the address: each host may have its own server of one model.
        self.name = f"endpoint-{self._model}-{len(self._reference)}"

    def patient(self) -> Self:
        """The same, for work that nobody is waiting for."""
        twin = copy.copy(self)
        twin._patience = _PATIENT_SECONDS
        return twin

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One vector of unit length per text, or Unavailable with the reason."""
        if self._problem:
            self._check_again()
        if problem := self._problem:
            raise Unavailable(problem)
        # Some servers refuse an empty text.
        inputs = [text[:_MAX_CHARACTERS].strip() or "-" for text in texts]
        try:
            parts = [self._embed_what_fits(batch) for batch in _batches(inputs)]
        except Unavailable as error:
            self._problem = str(error)
            # Now, so that a server which gave up loading its model when we left starts again.
            self._check_again()
            raise
        return np.concatenate(parts) if parts else np.zeros((0, 0), np.float32)

    def _embed_what_fits(self, texts: list[str]) -> Vectors:
        try:
            seconds = self._patience + sum(map(len, texts)) / _CHARACTERS_A_SECOND
            vectors = self._request(texts, seconds)
        except _Refused:
            if half := len(texts) // 2:
                halves = (texts[:half], texts[half:])
                return np.concatenate([self._embed_what_fits(part) for part in halves])
            if len(texts[0]) <= _SHORT_ENOUGH_FOR_ANY:
                raise
            return self._embed_what_fits([texts[0][: len(texts[0]) // 2]])
        if vectors.shape[1] != len(self._reference):
            raise self._another_model()
        return vectors

    def _check_again(self) -> None:
        """Start a probe, unless one is recent, and give it a moment to find all well."""
        with self._lock:
            is_due = time.monotonic() > self._probed_at + _PROBE_PAUSE_SECONDS
            if is_due and not (self._probe and self._probe.is_alive()):
                self._probe = threading.Thread(target=self._run_probe, daemon=True)
                self._probed_at = time.monotonic()
                self._probe.start()
        if self._probe:
            self._probe.join(self._probed_at + _PROBE_WAIT_SECONDS - time.monotonic())

    def _run_probe(self) -> None:
        try:
            [vector] = self._request([_PROBE], _PATIENT_SECONDS)
            reference = self._reference
            if len(vector) != len(reference) or vector @ reference < _SAME_MODEL_COSINE:
                raise self._another_model()
            if time.monotonic() - self._probed_at < self._patience:
                self._problem = ""
        except Unavailable as error:
            self._problem = str(error)

    def _request(self, texts: list[str], seconds: float) -> Vectors:
        status, body = self._post({"model": self._model, "input": texts}, seconds)
        if status != HTTPStatus.OK:
            said = " ".join(self._without_secrets(body.decode(errors="replace")).split())[:200]
            kind = _Refused if status in _MAY_MEAN_TOO_LARGE else Unavailable
            raise kind(self._describe(f"answered {status} ({said})", _remedy(status)))
        try:
            items = sorted(msgspec.json.decode(body, type=_Answer).data, key=lambda i: i.index)
            vectors = np.array([item.embedding for item in items], np.float32)
            if [item.index for item in items] != list(range(len(texts))):
                raise ValueError("not one for each text")
            if not (0 < vectors.shape[1] <= _MAX_DIMENSIONS and np.isfinite(vectors).all()):
                raise ValueError(f"each must be 1 to {_MAX_DIMENSIONS:,} finite numbers")
        except ValueError as error:
            remedy = "Check that SYNAPSE_EMBEDDING_URL is an OpenAI-compatible one."
            raise Unavailable(self._describe(f"gave no usable vectors ({error})", remedy)) from None
        return normalize(vectors)

    def _post(self, request: object, seconds: float) -> tuple[int, bytes]:
        deadline, body = time.monotonic() + seconds, bytearray()
        content = msgspec.json.encode(request)
        try:
            with self._client.stream("POST", self._url, content=content, timeout=seconds) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES:
                        raise httpx2.ReadError("its answer has no end")
                    # The client's own timeout starts again with every byte.
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("")
                return reply.status_code, bytes(body)
        except httpx2.TimeoutException:
            fault, remedy = f"took over {seconds:.0f} s", "It is used again once it is quick."
        except httpx2.HTTPError as error:
            fault = f"cannot be reached ({self._without_secrets(str(error))})"
            remedy = "Start it, or check SYNAPSE_EMBEDDING_URL."
        raise Unavailable(self._describe(fault, remedy))

    def _another_model(self) -> Unavailable:
        remedy = "Give the new one a name of its own in SYNAPSE_EMBEDDING_MODEL, and restart."
        return Unavailable(self._describe(f"now serves another model as {self._model}", remedy))

    def _describe(self, fault: str, remedy: str) -> str:
        address = self._url.copy_with(userinfo=b"", query=None)
        return f"The embedding endpoint {address} {fault}. {remedy}"

    def _without_secrets(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return text


def _embeddings_url(text: str) -> httpx2.URL:
    """From a bare address, the base that OpenAI's clients take, or the whole URL."""
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    # An @ further on is the end of a password, which would be shown as part of the address.
    stray = "@" in f"{url.path}{url.query!r}{url.fragment}"
    if url.scheme not in ("http", "https") or not url.host or stray:
        raise Unavailable("SYNAPSE_EMBEDDING_URL must be a URL such as http://localhost:11434/v1.")
    base = url.path.rstrip("/") or "/v1"
    return url.copy_with(path=base.removesuffix("/embeddings") + "/embeddings")


def _batches(texts: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in texts:
        if len(batch) == _BATCH_TEXTS or sum(map(len, batch)) + len(text) > _BATCH_CHARACTERS:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch


def _remedy(status: int) -> str:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return "Check SYNAPSE_EMBEDDING_API_KEY."
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return "It will be tried again."
    return "Check SYNAPSE_EMBEDDING_URL and SYNAPSE_EMBEDDING_MODEL."
