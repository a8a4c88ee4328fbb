"""Memory in PostgreSQL. The modules here need the ``postgres`` extra."""

from importlib.util import find_spec

from synapsed_shared.errors import InvalidRequest


def require_driver() -> None:
    if not (find_spec("asyncpg") and find_spec("pgvector")):
        raise InvalidRequest(
            "PostgreSQL needs Synapsed's postgres extra, which is not installed. "
            "Install it with `pip install 'synapsed[postgres]'`."
        )
