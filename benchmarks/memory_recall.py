"""How well memories are found: among themselves, and beside a large codebase.

python -m benchmarks.memory_recall CONVERSATIONS_FOLDER WORK_FOLDER [--django PACKAGE_FOLDER]
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import uuid
from pathlib import Path

import msgspec

from synapsed import Synapse
from synapsed_query.memory.model import MEMORY_TYPE


class Turn(msgspec.Struct):
    id: str
    speaker: str
    date: str
    text: str
    caption: str = ""

    def __str__(self) -> str:
        return f"{self.speaker} ({self.date}): {self.text} {self.caption}"


class Question(msgspec.Struct):
    question: str
    evidence: set[str]


class Conversation(msgspec.Struct):
    turns: list[Turn]
    questions: list[Question]


class Note(msgspec.Struct):
    text: str
    question: str


class DjangoNotes(msgspec.Struct):
    notes: list[Note]
    # About code that no note is about.
    code_queries: list[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path, help="a folder of LoCoMo conv-*.json files")
    parser.add_argument("work", type=Path, help="where Django's index is kept between runs")
    parser.add_argument("--django", type=Path, help="measure the balance with this code instead")
    parser.add_argument("--postgres", default="", metavar="URL", help="a scratch database to use")
    arguments = parser.parse_args()
    conversations = [
        msgspec.json.decode(file.read_bytes(), type=Conversation)
        for file in sorted(arguments.conversations.glob("conv-*.json"))
    ]
    if arguments.django:
        asyncio.run(_balance(arguments.work, arguments.django, conversations[0]))
        return
    for shuffled in (False, True):
        runs = [asyncio.run(_recall(each, shuffled, arguments.postgres)) for each in conversations]
        shares = [share for run in runs for share in run]
        order = "shuffled" if shuffled else "in order"
        print(f"recall@10, {order}: {statistics.fmean(shares):.3f} over {len(shares)} questions")


async def _recall(conversation: Conversation, shuffled: bool, database_url: str) -> list[float]:
    turns = conversation.turns
    if shuffled:
        turns = random.Random(1).sample(turns, len(turns))
    shares, scope = [], f"proj:talk-{uuid.uuid4()}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "synapse.db"
        async with Synapse(db_path=path, database_url=database_url) as synapse:
            ids = {t.id: (await synapse.remember(str(t), scope)).entity_id for t in turns}
            for each in conversation.questions:
                page = await synapse.hybrid_query(each.question, [scope])
                hits = {hit.entity_id for hit in page.results}
                shares.append(statistics.fmean(ids.get(turn) in hits for turn in each.evidence))
    return shares


async def _balance(work: Path, code: Path, chatter: Conversation) -> None:
    data = Path(__file__).with_name("memory_notes.json").read_bytes()
    labels = msgspec.json.decode(data, type=DjangoNotes)
    async with Synapse(db_path=work / "synapse.db", database_url="", workspace=code) as synapse:
        print(f"symbols: {(await synapse.index(code)).symbols_indexed:,}")
        notes = [(await synapse.remember(note.text)).entity_id for note in labels.notes]
        others: list[str] = []
        try:
            await _report_balance(synapse, labels, notes, "the notes alone")
            others = [(await synapse.remember(str(turn))).entity_id for turn in chatter.turns]
            await _report_balance(synapse, labels, notes, f"with {len(others)} other memories")
        finally:
            for memory_id in {*notes, *others}:
                await synapse.delete_memory(memory_id)


async def _report_balance(
    synapse: Synapse, labels: DjangoNotes, ids: list[str], title: str
) -> None:
    places = []
    for memory_id, note in zip(ids, labels.notes, strict=True):
        page = [hit.entity_id for hit in (await synapse.hybrid_query(note.question)).results]
        places += [page.index(memory_id) + 1] if memory_id in page else []
    pages = [(await synapse.hybrid_query(query)).results for query in labels.code_queries]
    taken = sum(hit.type == MEMORY_TYPE for page in pages for hit in page)
    print(
        f"{title}: {len(places)} of {len(ids)} notes on the first page "
        f"({places.count(1)} first); memories took {taken} of {sum(map(len, pages))} places "
        "in answers about other code"
    )


if __name__ == "__main__":
    main()
