"""What the tests of memory share."""

APP = "proj:app"
CODE = {
    "src/auth.py": """
        def refresh(token):
            return token + "!"


        def logout(session):
            session.clear()
    """,
    "src/billing.py": "def charge(card, cents):\n    return card.debit(cents)\n",
}
EVERY_STATE = {"include_expired": True, "include_superseded": True, "include_archived": True}


class Clock:
    nanoseconds = 0

    def advance(self, days=0, seconds=0):
        self.nanoseconds += int((days * 86_400 + seconds) * 1e9)


class BrokenEmbedder:
    name = "broken"

    def embed(self, texts):
        raise RuntimeError("out of order")


async def note(synapse, text, scope=APP, **fields):
    """Remember, and give the id."""
    return (await synapse.remember(text, scope, **fields)).entity_id


async def recalled(synapse, *scopes, **filters):
    return [memory.content for memory in (await synapse.recall(list(scopes), **filters)).memories]


async def found(synapse, query, **options):
    """The memories on the first page of hybrid search."""
    hits = (await synapse.hybrid_query(query, **options)).results
    return [hit.content for hit in hits if hit.type == "memory_entry"]
