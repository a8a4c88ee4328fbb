"""python -m benchmarks.call_graph.speed TREE: what the graph of a Python tree costs."""

import random
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import apsw
import click
from tree_sitter_language_pack import get_parser

from synapsed_ingest.analysis import analyse
from synapsed_ingest.rows import FileUpdate, SourceFile
from synapsed_ingest.writer import IndexWriter
from synapsed_shared.parsing import parse_file

_SAVES = {"a comment": "\n# edited\n", "a new function": "\ndef just_added(): ...\n"}
_GRAPH_BYTES = """
    SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name)
    WHERE tbl_name IN ('edges', 'unbound') OR tbl_name GLOB 'graph_*'
"""


@click.command()
@click.argument("tree", type=click.Path(path_type=Path, exists=True, file_okay=False))
def main(tree: Path) -> None:
    """Print CPU times on one core for the Python files in TREE."""
    files = {p.relative_to(tree).as_posix(): p.read_text("utf-8") for p in tree.rglob("*.py")}
    parser = get_parser("python")
    bare = _cpu(lambda: all(parser.parse(text.encode()) for text in files.values()))
    whole = _cpu(lambda: all(parse_file(path, text) for path, text in files.items()))
    click.echo(f"{len(files)} files: tree-sitter alone {bare:.1f} s, parse_file {whole:.1f} s")

    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index.db")
        with closing(IndexWriter(index)) as writer, closing(apsw.Connection(str(index))) as db:
            writer.apply([_update(path, text) for path, text in files.items()])
            click.echo(f"Resolving everything: {_cpu(writer.update_graph):.1f} s")
            edges = db.execute("SELECT count(*) FROM edges").get
            click.echo(f"{edges} edges, graph tables {db.execute(_GRAPH_BYTES).get / 1e6:.1f} MB")
            sizeable = sorted(path for path, text in files.items() if len(text) > 2000)
            for label, addition in _SAVES.items():
                times = []
                for path in random.Random(0).sample(sizeable, min(50, len(sizeable))):
                    writer.apply([_update(path, files[path] + addition)])
                    times.append(1000 * _cpu(writer.update_graph))
                click.echo(f"Saving {label}: median {median(times):.0f} ms, most {max(times):.0f}")


def _update(path: str, text: str) -> FileUpdate:
    return FileUpdate(path, None, None, analyse(SourceFile(path, text.encode())))


def _cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    main()
