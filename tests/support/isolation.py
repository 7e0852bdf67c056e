"""LiteRT aborts on some bad artifacts, which should fail one test and not end the run."""

import multiprocessing
from multiprocessing.connection import Connection
from pathlib import Path

from tests.support.cases import Case

TIMEOUT_SECONDS = 60

# Not a fork of the test process: other tests leave threads in it, whose locks a child would wait on for ever.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__])


def check_and_report(case: Case, artifact: Path, pipe: Connection) -> None:
    try:
        case.check(artifact)
    except Exception as error:
        pipe.send(" ".join(str(error).split())[:2000] or repr(error))
    else:
        pipe.send(None)


def find_fault(case: Case, artifact: Path) -> str | None:
    reader, writer = CONTEXT.Pipe(duplex=False)
    child = CONTEXT.Process(target=check_and_report, args=(case, artifact, writer))
    child.start()
    writer.close()
    try:
        return reader.recv() if reader.poll(TIMEOUT_SECONDS) else "LiteRT hangs on the artifact"
    except EOFError:
        return "LiteRT crashes on the artifact"
    finally:
        child.kill()
        child.join()
