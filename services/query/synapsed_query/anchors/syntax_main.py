"""The process that parses for anchors: a question on stdin, then its answer on stdout."""

import faulthandler
import os
import signal
import sys

import msgspec

from synapsed_query.anchors.record import Piece
from synapsed_shared.parsing import language_of, parse_file
from synapsed_shared.parsing.fingerprint import is_same_code

_TIMEOUT_SECONDS = 5


class Compare(msgspec.Struct, tag=True):
    before: Piece
    after: Piece
    docstrings: bool

    def answer(self) -> object:
        return is_same_code(self.before, self.after, docstrings=self.docstrings)


class Outline(msgspec.Struct, tag=True):
    path: str
    content: bytes

    def answer(self) -> object:
        # Slow to import, and seldom needed.
        from synapsed_shared.source_text import decoded, without_private_keys

        original = decoded(self.content)
        text = original and without_private_keys(original)
        if text is None or (text != original and language_of(self.path) is None):
            return None
        symbols = parse_file(self.path, text).symbols
        return text, [(s.name, s.qualified_name, s.kind, s.start_line, s.end_line) for s in symbols]


def main() -> None:
    # The parent decides when to stop, by closing our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.setrecursionlimit(3_000)
    questions = msgspec.msgpack.Decoder(Compare | Outline)
    with open(os.devnull, "w") as nowhere:
        while size := int.from_bytes(sys.stdin.buffer.read(4)):
            question = questions.decode(sys.stdin.buffer.read(size))
            # Ends the process even inside a grammar that spins, and with the parent gone.
            faulthandler.dump_traceback_later(_TIMEOUT_SECONDS, exit=True, file=nowhere)
            answer = msgspec.msgpack.encode(question.answer())
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.buffer.write(len(answer).to_bytes(4) + answer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
