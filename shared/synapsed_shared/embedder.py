"""Turning text into vectors with an ONNX sentence model."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from synapsed_shared.model_files import ModelFiles, find_model
from synapsed_shared.settings import Settings
from synapsed_shared.vectors import Vectors, normalize

if TYPE_CHECKING:
    from synapsed_shared.endpoint import EndpointEmbedder

# Sentence models are trained on about this many tokens, and read longer text no better.
_MAX_TOKENS = 256
_MAX_CHARACTERS = _MAX_TOKENS * 16
_BATCH = 8


class Embedder(Protocol):
    """Anything that maps texts to vectors of one length."""

    @property
    def name(self) -> str:
        """Tells this embedder's vectors from any other's. Change it when they change."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """One row per text. It may block, and may be called from several threads."""


def load_embedder(
    settings: Settings | None = None, *, threads: int = 1
) -> "OnnxEmbedder | EndpointEmbedder":
    """Load the configured model, downloading it first if need be; or reach its endpoint."""
    settings = settings or Settings.load()
    if settings.embedding_url:
        from synapsed_shared.endpoint import EndpointEmbedder

        return EndpointEmbedder(settings)
    return OnnxEmbedder(find_model(settings), threads=threads)


class OnnxEmbedder:
    def __init__(self, files: ModelFiles, *, threads: int = 1) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # The arena would keep the largest batch's memory for good.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            str(files.weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        pooling = json.loads(files.pooling.read_bytes()) if files.pooling else {}
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        self._tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        self._truncation = Truncation(max_length=_MAX_TOKENS)
        self.name = files.identity()
        # A batch to each thread is quicker than all threads on one batch.
        self._threads = ThreadPoolExecutor(threads) if threads > 1 else None

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One vector of unit length per text."""
        encode = self._tokenizer.encode
        tokens = [
            encode(text[:_MAX_CHARACTERS], padding=None, truncation=self._truncation).ids
            for text in texts
        ]
        if not tokens:
            return np.zeros((0, 0), np.float32)
        # Texts of like length share a batch, so little is spent on padding.
        order = sorted(range(len(tokens)), key=lambda position: len(tokens[position]))
        batches = [
            [tokens[position] for position in order[start : start + _BATCH]]
            for start in range(0, len(order), _BATCH)
        ]
        vectors = (self._threads.map if self._threads else map)(self._run, batches)
        return normalize(np.concatenate(list(vectors))[np.argsort(order)])

    def _run(self, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), len(batch[-1])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output: Vectors = self._session.run([self._output], {n: feed[n] for n in self._inputs})[0]
        if output.ndim == 2:
            return output
        if self._first_token_only:
            return output[:, 0]
        return (mask.astype(np.float32)[:, None, :] @ output)[:, 0]
