"""Loading the MCP SDK when a message first needs it, which in most runs is never."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from synapsed_query.context import Service
from synapsed_query.server.tools import Tools

if TYPE_CHECKING:
    from synapsed_query.server.sdk import Sdk


class SdkLoader:
    def __init__(self, service: Service, tools: Tools, closing: asyncio.Event) -> None:
        self._arguments = service, tools, closing
        self._loaded: asyncio.Future[Sdk] = asyncio.get_running_loop().create_future()
        self._running: asyncio.Task[None] | None = None

    async def get(self) -> "Sdk":
        self._running = self._running or asyncio.create_task(self._run())
        return await asyncio.shield(self._loaded)

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _run(self) -> None:
        try:
            # In a thread, so that other calls go on meanwhile.
            module = await asyncio.to_thread(importlib.import_module, "synapsed_query.server.sdk")
            sdk: Sdk = module.Sdk(*self._arguments)
        except Exception as error:
            self._loaded.set_exception(error)
            return
        async with sdk.http.run():
            self._loaded.set_result(sdk)
            await asyncio.Event().wait()
