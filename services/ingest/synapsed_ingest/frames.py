"""Messages between the worker and its child processes: four bytes of length, then the bytes."""

from typing import IO

HEADER = 4


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(HEADER) + message


def send(stream: IO[bytes], message: bytes) -> None:
    stream.write(framed(message))
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """The next message, or nothing once the other end has gone."""
    size = int.from_bytes(stream.read(HEADER))
    message = stream.read(size)
    return message if len(message) == size else b""
