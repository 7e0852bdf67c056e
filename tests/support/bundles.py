"""Bundles, read and written from docs/farm.md alone."""

import hashlib
import struct

CHUNK_RECORD, JOB_RECORD, END_RECORD = 1, 2, 3
HEAD = b"smelt bundle" + struct.pack("<I", 1)
Record = tuple[int, bytes]


def read_records(bundle: bytes) -> list[Record]:
    """All but the end record."""
    records, offset = [], len(HEAD)
    while offset < len(bundle):
        kind, size = struct.unpack_from("<II", bundle, offset)
        records.append((kind, bundle[offset + 40 : offset + 40 + size]))
        offset += 40 + size
    return records[:-1]


def write_records(records: list[Record]) -> bytes:
    def head(kind: int, data: bytes) -> bytes:
        return struct.pack("<II", kind, len(data)) + hashlib.sha256(data).digest()

    seal = bytes(32)
    for record in records:
        seal = hashlib.sha256(seal + head(*record)).digest()
    return HEAD + b"".join(head(kind, data) + data for kind, data in [*records, (END_RECORD, seal)])
