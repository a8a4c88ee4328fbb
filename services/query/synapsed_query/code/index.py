"""One workspace's index, opened read-only."""

from pathlib import Path


class Index:
    def __init__(self, path: Path) -> None:
        self.path = path

    async def close(self) -> None:
        pass
