"""A served store that several tokens share."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from synapsed import Synapse
from synapsed_query.tokens import Tokens

OWNER = "the-owners-token"
# In all that belongs to the project "vault". No request ever holds it.
SECRET = "zebra7q"


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


@dataclass
class Team:
    folder: Path
    owner: Synapse
    gate: Any
    http: httpx.AsyncClient
    stop: Any

    @property
    def tokens(self):
        return Tokens(self.owner.settings.store)

    async def token(self, name="agent", *, write=False, projects=None, graphs=None):
        catalog = self.owner.context.service.catalog
        claims = await catalog.claims_on(projects) if projects else None
        return self.tokens.create(name, write=write, projects=claims, graphs=graphs)[1]

    async def rest(self, token, route, arguments=(), **caller):
        method, path = route.split()
        body = dict(arguments)
        for name in [name for name in body if f"{{{name}}}" in path]:
            path = path.replace(f"{{{name}}}", quote(body.pop(name), safe=""))
        return await self.http.request(
            method, path, params=caller, content=json.dumps(body), headers=bearer(token)
        )

    async def rpc(self, token, method, parameters=(), **caller):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": dict(parameters)}
        headers = bearer(token) | {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }
        return await self.http.post(
            "/mcp", params=caller, content=json.dumps(message), headers=headers
        )

    async def tool(self, token, name, arguments=(), **caller):
        parameters = {"name": name, "arguments": dict(arguments)}
        return await self.rpc(token, "tools/call", parameters, **caller)
