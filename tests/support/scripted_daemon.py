"""A stand-in for smeltd whose replies a test chooses, for the turns that a real one takes only by chance."""

import hashlib
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack

from tests.support.wire import Message

READ_SIZE = 1024 * 1024
JOB = "1234567890ab" + "c" * 52
GREETING = b"\0SP\0\0\x31\0\0"
FRAME = struct.Struct(">BQI")


def job_reply(state: str, **members: Any) -> Message:
    return {"job": JOB, "model_hash": "d" * 64, "state": state, **members}


def blob(name: str, data: bytes, inline: bool = True) -> Message:
    digest = hashlib.sha256(data).hexdigest()
    return {"name": name, "digest": digest, "size": len(data), "data": data if inline else b""}


def finished(*files: Message, **result: Any) -> Message:
    return job_reply(
        "done", result={"outcome": "ok", "files": files or [blob("main", b"artifact")], **result}
    )


def failed(outcome: str, message: str, location: str = "", **result: Any) -> Message:
    diagnostic = {"severity": "error", "message": message, "location": location}
    return job_reply("done", result={"outcome": outcome, "diagnostics": [diagnostic], **result})


def refusal(status: str) -> Message:
    return {"status": status, "error": f"scripted {status}"}


class ScriptedDaemon:
    """Answers each request on a thread of its own, so a slow answer is overtaken by later ones."""

    def __init__(self, path: Path) -> None:
        self.env = {"SMELT_SERVER": f"ipc://{path}"}
        self.requests: list[Message] = []
        self._handlers: dict[str, Callable[[Message], Message | None]] = {}
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self.on("ping", {})
        self.on("cancel", {})
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def on(self, method: str, *answers: Message | Callable[[Message], Message | None] | None) -> None:
        """The answers are used in turn, and the last for ever. None drops the connection."""
        queue = list(answers)

        def handle(request: Message) -> Message | None:
            with self._changed:
                answer = queue.pop(0) if len(queue) > 1 else queue[0]
            return answer(request) if callable(answer) else answer

        self._handlers[method] = handle

    def never(self, _: Message) -> None:
        """An answer that does not come."""
        self._closed.wait()

    def seen(self, method: str) -> list[Message]:
        return [request for request in self.requests if request["method"] == method]

    def wait_for(self, method: str, count: int = 1) -> None:
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.seen(method)) >= count, 60), f"no {method} came"

    def close(self) -> None:
        self._closed.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        sending = threading.Lock()
        with suppress(OSError), connection, connection.makefile("rb") as stream:
            connection.sendall(GREETING)
            stream.read(len(GREETING))
            while len(header := stream.read(FRAME.size)) == FRAME.size:
                _, length, number = FRAME.unpack(header)
                if len(body := stream.read(length - 4)) < length - 4:
                    return
                request = msgpack.unpackb(body)
                with self._changed:
                    self.requests.append(request)
                    self._changed.notify_all()
                arguments = (connection, sending, number, request)
                threading.Thread(target=self._answer, args=arguments, daemon=True).start()

    def _answer(
        self, connection: socket.socket, sending: threading.Lock, number: int, request: Message
    ) -> None:
        reply = self._handlers.get(request["method"], lambda _: refusal("internal"))(request)
        with sending, suppress(OSError):
            if reply is None:
                connection.shutdown(socket.SHUT_RDWR)
                return
            body = msgpack.packb({"v": 1, "status": "ok", **reply})
            connection.sendall(FRAME.pack(1, len(body) + 4, number) + body)
