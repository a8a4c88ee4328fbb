"""What an embed job needs of a model, wherever that model runs."""

from typing import Protocol


class Vectorizer(Protocol):
    """Each method raises Unavailable, with the reason, when there is no model to be had."""

    async def name(self) -> str:
        """Tells this model's vectors from any other's. Loads it, if need be."""

    async def vectors(self, texts: list[str]) -> list[bytes]:
        """One for each text, as the index stores them."""
