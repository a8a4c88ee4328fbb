"""Settings, read from ``SYNAPSE_*`` variables and passed on to child processes the same way."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import platformdirs

from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.store import Store

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# The settings that are never shown or recorded. A URL may hold a password.
SECRETS = ("database_url", "embedding_api_key", "embedding_url", "redis_url", "token")

_SWITCHES = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


def _default_db_path() -> str:
    return str(platformdirs.user_data_path("synapsed", appauthor=False) / "synapse.db")


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is the variable ``SYNAPSE_`` + its name in capitals."""

    db_path: str = msgspec.field(default_factory=_default_db_path)
    database_url: str = ""
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8765
    token: str = ""
    no_auth: bool = False
    allowed_hosts: tuple[str, ...] = ()
    cors_origins: tuple[str, ...] = ()
    max_connections: Annotated[int, msgspec.Meta(ge=1)] = 4096
    log_format: Literal["text", "json"] = "text"
    shutdown_delay_seconds: Annotated[float, msgspec.Meta(ge=0, le=15)] = 0.0
    web: bool = True
    web_open: bool = False
    demo: bool = False
    # In milliseconds.
    demo_interval: Annotated[int, msgspec.Meta(ge=10, le=86_400_000)] = 1000
    demo_seed: int = 42
    embedding_model: str = DEFAULT_MODEL
    embedding_url: str = ""
    embedding_api_key: str = ""
    model_dir: str = ""
    allow_remote_model: bool = False
    no_remote_model: bool = False
    redis_url: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    rescan_seconds: Annotated[float, msgspec.Meta(gt=0)] = 60.0
    parse_timeout_seconds: Annotated[float, msgspec.Meta(gt=0)] = 20.0
    idle_exit_seconds: Annotated[float, msgspec.Meta(gt=0)] = 1800.0

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ, /, **overrides: Any) -> Self:
        """Read the environment, then apply those ``overrides`` that are not None."""
        if unknown := overrides.keys() - set(cls.__struct_fields__):
            raise InvalidRequest(
                f"Unknown setting {min(unknown)!r}. Use one of: {', '.join(cls.__struct_fields__)}."
            )
        values = {}
        for field in msgspec.structs.fields(cls):
            value = overrides.get(field.name)
            if value is None:
                value = _from_environment(environment, field.name)
            if value is not None:
                values[field.name] = _convert(field, value)
        # Children run in the store's folder, where a relative path would mean something else.
        for name in ("db_path", "model_dir"):
            if values.get(name):
                values[name] = str(Path(values[name]).expanduser().resolve())
        return cls(**values)

    def as_environment(self) -> dict[str, str]:
        """The variables from which :meth:`load` gives these settings back."""
        return {
            variable(name): ",".join(value) if isinstance(value, tuple) else str(value)
            for name, value in msgspec.structs.asdict(self).items()
        }

    @property
    def store(self) -> Store:
        return _store_at(self.db_path)

    def refuse_second_memory(self) -> None:
        """A client that was merely started without the URL must not fall back on SQLite."""
        note = self.store.postgres_note
        if not self.database_url and os.path.exists(note):
            raise Unavailable(
                f"This store keeps its memory in {note.read_text('utf-8', 'replace')}, but "
                f"SYNAPSE_DATABASE_URL is not set. Set it or, to use SQLite, delete {note}."
            )

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        fields = msgspec.structs.asdict(self).items()
        return [(name, "***" if value and name in SECRETS else value) for name, value in fields]

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{n}={value!r}' for n, value in self.__rich_repr__())})"


_OTHER_NAMES = {"host": ("SYNAPSE_SSE_HOST",), "port": ("SYNAPSE_WEB_PORT",)}


def variable(field: str) -> str:
    return f"SYNAPSE_{field.upper()}"


def _from_environment(environment: Mapping[str, str], field: str) -> str | None:
    names = (variable(field), *_OTHER_NAMES.get(field, ()))
    return next(filter(None, (environment.get(name, "").strip() for name in names)), None)


def _convert(field: msgspec.structs.FieldInfo, value: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, str) and field.type is bool:
        value = _SWITCHES.get(value.lower(), value)
    elif isinstance(value, str) and field.default == ():
        value = [part.strip() for part in value.split(",") if part.strip()]
    try:
        return msgspec.convert(value, field.type, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidRequest(f"{variable(field.name)} cannot be {value!r}: {error}.") from None


@functools.lru_cache(maxsize=16)
def _store_at(path: str) -> Store:
    """Every request asks, and paths are slow to build."""
    return Store(Path(path))
