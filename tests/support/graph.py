"""A real index of files given as text, and its edges in a form that tests can compare."""

from textwrap import dedent

import apsw

from synapsed_ingest.analysis import analyse
from synapsed_ingest.rows import FileUpdate, SourceFile
from synapsed_ingest.writer import IndexWriter

_EDGES = """
    WITH named AS (
        SELECT key, path || iif(qualified_name = '', '', ':' || qualified_name) AS name
        FROM nodes JOIN files ON files.id = file_id WHERE type IN ('file', 'symbol')
    )
    SELECT relation, coalesce(s.name, 'DANGLING'), coalesce(t.name, 'DANGLING'), line, resolved
    FROM edges LEFT JOIN named s ON s.key = source LEFT JOIN named t ON t.key = target
"""


class Graph:
    """Edges read "a.py:f -> b.py:g" when resolved, and "a.py:f ~> b.py:g" when likely."""

    def __init__(self, index_path, files):
        self.writer = IndexWriter(index_path)
        self.db = apsw.Connection(str(index_path))
        self.save(files)

    def write(self, files):
        """Store files, or remove those whose text is None, and leave the edges pending."""
        updates = [
            FileUpdate(path, None, None, analyse(SourceFile(path, dedent(text).encode())))
            for path, text in files.items()
            if text is not None
        ]
        self.writer.apply(updates, [path for path, text in files.items() if text is None])

    def save(self, files):
        self.write(files)
        self.writer.update_graph()

    def rows(self):
        return sorted(self.db.execute(_EDGES))

    def edges(self, relation):
        return {
            f"{source} {'->' if resolved else '~>'} {target}"
            for kind, source, target, _, resolved in self.rows()
            if kind == relation
        }

    @property
    def calls(self):
        return self.edges("CALLS")

    @property
    def unbound(self):
        return dict(self.db.execute("SELECT name, sum(calls) FROM unbound GROUP BY name"))

    def close(self):
        self.db.close()
        self.writer.close()
