"""A client written from docs/protocol.md alone, on a plain socket."""

import hashlib
import socket
import struct
from typing import Any

import msgpack

CHUNK = 256 * 1024
GREETING = b"\0SP\0\0\x30\0\0"
Message = dict[str, Any]


def chunks_of(data: bytes) -> dict[bytes, bytes]:
    pieces = (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))
    return {hashlib.sha256(piece).digest(): piece for piece in pieces}


def chunk_list(data: bytes) -> bytes:
    return b"".join(hashlib.sha256(data[at : at + CHUNK]).digest() for at in range(0, len(data), CHUNK))


def describe(name: str, data: bytes, inline: bool = True) -> Message:
    return {"name": name, "size": len(data), "chunks": chunk_list(data), "data": data if inline else None}


def submission(model: bytes | dict[str, bytes], pipeline: str = "", **keys: object) -> Message:
    """The keys of a `submit`, with small files inline."""
    files = {"<model>": model} if isinstance(model, bytes) else model
    return {
        "files": [describe(name, data, len(data) <= CHUNK) for name, data in files.items()],
        "options": [{"name": "pipeline", "value": pipeline}],
    } | keys


class Wire:
    """One connection to a daemon."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.prefix = b"\x01" if connection.family == socket.AF_UNIX else b""
        self.sent = 0
        connection.sendall(GREETING)
        assert self._read(8) == b"\0SP\0\0\x31\0\0"

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            part = self.socket.recv(size - len(data))
            if not part:
                raise ConnectionResetError("the daemon closed the connection")
            data += part
        return bytes(data)

    def send_bytes(self, body: bytes) -> None:
        self.sent += 1
        self.socket.sendall(self.prefix + struct.pack(">QI", len(body) + 4, 1 << 31 | self.sent) + body)

    def send(self, method: str, **keys: object) -> None:
        self.send_bytes(msgpack.packb({"v": 1, "method": method} | keys))

    def receive(self) -> Message:
        size, _ = struct.unpack(">QI", self._read(len(self.prefix) + 12)[len(self.prefix) :])
        reply: Message = msgpack.unpackb(self._read(size - 4))
        return reply

    def __call__(self, method: str, status: str = "ok", **keys: object) -> Message:
        """One round trip; asserts the status."""
        self.send(method, **keys)
        reply = self.receive()
        assert reply["status"] == status, reply
        return reply

    def submit(self, model: bytes | dict[str, bytes], pipeline: str = "", **keys: object) -> Message:
        """Submits, uploading whatever the daemon lacks."""
        request = submission(model, pipeline, **keys)
        reply = self("submit", **request)
        if reply["state"] != "needs_chunks":
            return reply
        chunks: dict[bytes, bytes] = {}
        for data in [model] if isinstance(model, bytes) else model.values():
            chunks |= chunks_of(data)
        for (digest,) in struct.iter_unpack("32s", reply["missing_chunks"]):
            self("put", chunks=[{"digest": digest, "data": chunks[digest]}])
        return self("submit", **request)

    def compile(self, model: bytes | dict[str, bytes], pipeline: str = "", **keys: object) -> Message:
        reply = self.submit(model, pipeline, wait_ms=60_000, **keys)
        assert reply["state"] == "done", reply
        return reply

    def download(self, blob: Message) -> bytes:
        """All of a blob, checked against its digest."""
        data = bytearray(blob.get("data", b""))
        while len(data) < blob.get("size", 0):
            data += self("read", digest=blob["digest"], offset=len(data))["data"]
        assert hashlib.sha256(chunk_list(bytes(data))).hexdigest() == blob["digest"]
        return bytes(data)

    def artifact(self, reply: Message) -> bytes:
        assert reply["result"]["outcome"] == "ok", reply
        return self.download(reply["result"]["files"][0])

    def text(self, method: str, job: str, name: str) -> str:
        """The reply to `ir` or `diff`."""
        return self.download(self(method, "ok", job=job, **{"pass": name})["text"]).decode()

    def count(self, statistic: str) -> int:
        return int(self("stats").get(statistic, 0))

    def close(self) -> None:
        self.socket.close()
