"""MCP over SSE by hand, for what the SDK's client would hide."""

import asyncio
import contextlib
import json

from prometheus_client.parser import text_string_to_metric_families

CLIENT = {"name": "by hand", "version": "1"}


def rpc(identifier, method, **params):
    return {"jsonrpc": "2.0", "id": identifier, "method": method, "params": params}


def tool_call(identifier, tool, **arguments):
    return rpc(identifier, "tools/call", name=tool, arguments=arguments)


class Session:
    def __init__(self, http, address, data):
        self.address = address
        self._http, self._data = http, data

    async def post(self, message):
        return await self._http.post(self.address, json=message)

    async def reply(self):
        """The next message, or None once the stream has ended."""
        return json.loads(await anext(self._data, "null"))

    async def ask(self, message):
        (await self.post(message)).raise_for_status()
        return await self.reply()


@contextlib.asynccontextmanager
async def sse_session(http, **options):
    async with http.stream("GET", "/sse", **options) as stream:
        stream.raise_for_status()
        data = (line[6:] async for line in stream.aiter_lines() if line.startswith("data: "))
        yield Session(http, await anext(data), data)


def figures(metrics):
    """Each sample of a /metrics page, by its name and then its labels' values in their order."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(metrics.raise_for_status().text)
        for sample in family.samples
    }


async def until(condition, seconds=60):
    """``condition`` may be a coroutine function."""
    async with asyncio.timeout(seconds):
        while not (await met if asyncio.iscoroutine(met := condition()) else met):
            await asyncio.sleep(0.02)
