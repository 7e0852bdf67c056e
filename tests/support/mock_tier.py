"""A small server for Bazel's HTTP cache protocol, and for as much of S3 as the shared tier uses."""

import hashlib
import hmac
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)")


class MockTier(ThreadingHTTPServer):
    """Set `status` to fail every request, and clear `gate` to make every request wait."""

    request_queue_size = 128

    def __init__(self, certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.objects: dict[str, bytes] = {}
        self.requests: list[tuple[str, str]] = []
        self.status = 0
        self.authorization: str | None = None
        self.s3_secrets: dict[str, str] = {}
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """A daemon that gives up on a request just hangs up."""

    def close(self) -> None:
        self.gate.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MockTier

    def has_sound_signature(self, body: bytes) -> bool:
        """By AWS's Signature Version 4."""
        match = SIGNED.fullmatch(self.headers.get("Authorization", ""))
        if not match or match[1] not in self.server.s3_secrets:
            return False
        key_id, scope, names, signature = match.groups()
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        request = "\n".join([self.command, self.path, "", headers, names, hashlib.sha256(body).hexdigest()])
        text = ["AWS4-HMAC-SHA256", self.headers["X-Amz-Date"], scope]
        key = f"AWS4{self.server.s3_secrets[key_id]}".encode()
        for part in [*scope.split("/"), "\n".join([*text, hashlib.sha256(request.encode()).hexdigest()])]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature and scope.endswith("/eu-north-1/s3/aws4_request")

    def judge(self, body: bytes) -> int:
        tier = self.server
        if tier.status:
            return tier.status
        if tier.s3_secrets and not self.has_sound_signature(body):
            return 403
        if tier.authorization and self.headers.get("Authorization") != tier.authorization:
            return 401
        if not re.search(r"/(ac|cas)/[0-9a-f]{64}$", self.path):
            return 400
        if self.command != "PUT":
            return 200 if self.path in tier.objects else 404
        if "/cas/" in self.path and not self.path.endswith(hashlib.sha256(body).hexdigest()):
            return 400
        tier.objects[self.path] = body
        return 200

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        self.server.gate.wait()
        status = self.judge(body)
        page = self.server.objects[self.path] if (status, self.command) == (200, "GET") else b"a page"
        self.send_response(status)
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(page)

    do_GET = do_HEAD = do_PUT = answer

    def log_message(self, format: str, *args: object) -> None:
        pass
