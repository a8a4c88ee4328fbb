"""Finding an ONNX sentence model's files, and downloading them once when that is allowed."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from synapsed_shared.errors import Unavailable
from synapsed_shared.settings import DEFAULT_MODEL, Settings

logger = logging.getLogger(__name__)

_PINNED_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"


@dataclass(frozen=True)
class ModelFiles:
    weights: Path
    tokenizer: Path
    # sentence-transformers' note of how token vectors become one, when the model has it.
    pooling: Path | None

    def identity(self) -> str:
        """By content: one model in two places is one model, and a replaced file is another."""
        with self.weights.open("rb") as weights:
            return "onnx-" + hashlib.file_digest(weights, "sha256").hexdigest()[:16]


def find_model(settings: Settings) -> ModelFiles:
    """Look on this machine first, so that only the first start touches the network."""
    name = settings.embedding_model
    if settings.model_dir:
        folder = Path(settings.model_dir)
        files = _in_folder(folder / name) or _in_folder(folder)
        if not files and not settings.allow_remote_model:
            raise Unavailable(
                f"{folder} holds no ONNX model with a {_TOKENIZER}. Put {name} there, or pass "
                "--allow-remote-model to download it."
            )
    else:
        files = _in_cache(name)
    if files:
        return files
    if settings.no_remote_model:
        raise Unavailable(
            f"The model {name} is not on this machine, and downloads are off. Unset "
            "SYNAPSE_NO_REMOTE_MODEL for one start, or point SYNAPSE_MODEL_DIR at a copy."
        )
    return _download(name, Path(settings.model_dir, name) if settings.model_dir else None)


def _collect(fetch: Callable[[str], Path | None]) -> ModelFiles | None:
    pooling = fetch(_POOLING)
    weights = next(filter(None, map(fetch, _WEIGHTS)), None)
    tokenizer = weights and fetch(_TOKENIZER)
    return ModelFiles(weights, tokenizer, pooling) if weights and tokenizer else None


def _in_folder(folder: Path) -> ModelFiles | None:
    return _collect(lambda file: folder / file if (folder / file).is_file() else None)


def _in_cache(name: str) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    def fetch(file: str) -> Path | None:
        found = try_to_load_from_cache(name, file, revision=_PINNED_REVISIONS.get(name))
        return Path(found) if isinstance(found, str) else None

    return _collect(fetch)


def _download(name: str, folder: Path | None) -> ModelFiles:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    def fetch(file: str) -> Path | None:
        if file == _POOLING and name == DEFAULT_MODEL:
            return None
        try:
            revision = _PINNED_REVISIONS.get(name)
            return Path(str(hf_hub_download(name, file, revision=revision, local_dir=folder)))
        except RemoteEntryNotFoundError:
            return None
        except LocalEntryNotFoundError as error:
            # A mirror's plain 404 lacks the header by which the client knows a missing file.
            response = getattr(error.__cause__, "response", None)
            if response is None or response.status_code != HTTPStatus.NOT_FOUND:
                raise
            return None

    logger.info("Downloading the model %s. This happens once.", name)
    files = _collect(fetch)
    if not files:
        raise Unavailable(
            f"{name} has no ONNX weights with a {_TOKENIZER}. Set SYNAPSE_EMBEDDING_MODEL to an "
            "ONNX sentence model."
        )
    return files
