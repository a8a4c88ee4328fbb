"""The embedder as the services use it: loaded in the background, and possibly not there."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from synapsed_shared.embedder import Embedder, OnnxEmbedder, load_embedder
from synapsed_shared.errors import Unavailable
from synapsed_shared.model_files import find_model
from synapsed_shared.settings import Settings
from synapsed_shared.vectors import Vectors, normalize

logger = logging.getLogger(__name__)

# An attempt on the model's files may be a download, and one on an endpoint is a short request.
_RETRY_SECONDS = 60.0
_ENDPOINT_RETRY_SECONDS = 2.0
_QUERIES_PER_BATCH = 8


class Model:
    def __init__(self, settings: Settings, embedder: Embedder | None = None) -> None:
        self._settings = settings
        self._given = embedder
        self._loading: Future[Embedder] | None = None
        self._started = 0.0
        self._logged = ""
        self._queries: deque[tuple[str, asyncio.Future[Vectors]]] = deque()
        self._query_thread = ThreadPoolExecutor(1, "queries")

    @property
    def is_wanted(self) -> bool:
        """Whether a caller has given one, or anything has asked for it yet."""
        return self._loading is not None or self._given is not None

    def start(self) -> Future[Embedder]:
        """Begin loading, unless that is under way, done, or failed a moment ago."""
        loading = self._loading
        failed = loading is not None and loading.done() and loading.exception() is not None
        pause = _ENDPOINT_RETRY_SECONDS if self._settings.embedding_url else _RETRY_SECONDS
        if loading is None or (failed and time.monotonic() - self._started > pause):
            loading = self._loading = Future()
            loading.set_running_or_notify_cancel()
            self._started = time.monotonic()
            # A daemon, so that a slow download never holds up an exit.
            threading.Thread(target=self._load, args=(loading,), daemon=True).start()
        return loading

    async def embedder(self, patience: float | None = None) -> Embedder:
        """Raises Unavailable if loading fails or has taken over ``patience`` seconds in all."""
        loading = self.start()
        if loading.done():
            return loading.result()
        left = None if patience is None else self._started + patience - time.monotonic()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(loading), left)
        except TimeoutError:
            raise Unavailable(
                "The embedding endpoint has not answered yet. Check SYNAPSE_EMBEDDING_URL."
                if self._settings.embedding_url
                else "The embedding model is still loading."
            ) from None

    async def embed(self, texts: Sequence[str], patience: float | None = None) -> Vectors:
        """One vector of unit length per text, or Unavailable with the reason."""
        return await asyncio.to_thread(_embed, await self.embedder(patience), texts)

    def embed_query(self, embedder: Embedder, text: str) -> asyncio.Future[Vectors]:
        """Start now, in a thread. Queries that come meanwhile share the next batch."""
        loop = asyncio.get_running_loop()
        self._queries.append((text, vector := loop.create_future()))
        self._query_thread.submit(self._embed_queries, embedder, loop)
        return vector

    def _embed_queries(self, embedder: Embedder, loop: asyncio.AbstractEventLoop) -> None:
        """It goes from one batch to the next without waiting for the loop, which may be busy."""
        if not (count := min(len(self._queries), _QUERIES_PER_BATCH)):
            return
        texts, wanted = zip(*(self._queries.popleft() for _ in range(count)), strict=True)
        try:
            outcome: Vectors | Unavailable = _embed(embedder, texts)
        except Unavailable as error:
            outcome = error
        loop.call_soon_threadsafe(_deliver, wanted, outcome)

    def _load_configured(self) -> Embedder:
        if self._settings.embedding_url:
            return load_embedder(self._settings)
        files = find_model(self._settings)
        # An exit waits for an executor's thread. Leaving a daemon inside onnxruntime aborts.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(OnnxEmbedder, files).result()

    def _load(self, loading: Future[Embedder]) -> None:
        try:
            loading.set_result(self._given or self._load_configured())
        except Exception as error:
            reason = (
                str(error)
                if isinstance(error, Unavailable)
                else f"The model {self._settings.embedding_model} could not be loaded "
                f"({str(error).strip().splitlines()[0] if str(error).strip() else repr(error)}). "
                "Check its name and the network, or point SYNAPSE_MODEL_DIR at a copy."
            )
            if reason != self._logged:
                self._logged = reason
                logger.warning("%s", reason)
            loading.set_exception(Unavailable(reason))


def _deliver(wanted: Sequence[asyncio.Future[Vectors]], outcome: Vectors | Unavailable) -> None:
    for position, vector in enumerate(wanted):
        if vector.cancelled():
            continue
        if isinstance(outcome, Unavailable):
            vector.set_exception(outcome)
        else:
            vector.set_result(outcome[position])


def _embed(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    try:
        vectors = normalize(embedder.embed(texts))
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(f"The embedder {embedder.name} failed: {error}") from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise Unavailable(
            f"The embedder {embedder.name} must give one row of finite numbers per text."
        )
    return vectors
