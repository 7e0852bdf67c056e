import html
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, overload

from ._command import Report, attempt, call, failure
from ._daemon import passes
from ._files import scratch_folder, write_whole
from ._records import Diagnostic, LayerError, Pass, Signature, Tensor, read_diagnostics, read_tensors
from .errors import Error, NotFoundError, RejectedError

PassName = str | int | Pass
_LAYER_ERROR = re.compile(r"layer error (\S+), in total (\S+), of (\S+)")
_DUMP_NAME = re.compile(r"\d{3,4}-([\w.-]+)\.mlir")


def read_files(report: Report, main: Path) -> dict[str, bytes]:
    """The command gives the main file the caller's name, and writes the others beside it."""
    first, *others = [row["name"] for row in report["files"]]
    return {first: main.read_bytes()} | {name: (main.parent / name).read_bytes() for name in others}


def _word(step: PassName) -> str:
    return str(step.index if isinstance(step, Pass) else step)


def _file_word(name: str) -> str:
    return re.sub(r"[^0-9A-Za-z_.-]", "_", name)


class Job:
    """A compile, from `smelt.compile` or `smelt.fetch`. It can be pickled.

    The IR stays in the daemon's cache until it is asked for. A pass is a name, an index, a Pass or "last".
    """

    def __init__(self, report: Report, files: dict[str, bytes] | None = None) -> None:
        self._report = report
        self._files = files
        self._passes: list[Pass] | None = None

    def __repr__(self) -> str:
        return f"<smelt.Job {self.key[:12]} {self.status}>"

    def _ended(self) -> Report:
        if self.status == "pending":
            self.wait()
        return self._report

    def _fetch(self, path: str | os.PathLike[str]) -> None:
        succeeded, report, _ = attempt("fetch", [f"-o={os.path.abspath(os.fsdecode(path))}"], self.key)
        if self.status == "pending" and report.get("job"):
            self._report = report | {key: self._report[key] for key in ("cache",) if key in self._report}
        if not succeeded:
            raise failure(report, self if report.get("job") else None)

    def wait(self) -> None:
        """Waits for a detached job and takes its artifact. Raises if the job failed."""
        if self._files is None:
            with scratch_folder() as folder:
                self._fetch(Path(folder, ".main"))
                self._files = read_files(self._report, Path(folder, ".main"))

    @property
    def key(self) -> str:
        """What the command line calls JOB."""
        return str(self._report["job"])

    @property
    def status(self) -> str:
        """As last heard: "ok", "rejected" and so on, or "pending" for a detached job."""
        return str(self._report.get("status", "pending"))

    @property
    def cache(self) -> Literal["hit", "miss"]:
        return "hit" if self._report["cache"] == "hit" else "miss"

    @property
    def miss_reason(self) -> str | None:
        """How the job differs from the nearest earlier one."""
        return self._report["miss_reason"] or None

    @property
    def model_hash(self) -> str:
        return str(self._report["model_hash"])

    @property
    def pipeline(self) -> str:
        return str(self._ended()["pipeline"] or "")

    @property
    def diagnostics(self) -> list[Diagnostic]:
        with suppress(RejectedError):
            self._ended()
        return read_diagnostics(self._report)

    @property
    def inputs(self) -> list[Tensor]:
        """The first signature's."""
        return read_tensors(self._ended()["inputs"])

    @property
    def outputs(self) -> list[Tensor]:
        return read_tensors(self._ended()["outputs"])

    @property
    def signatures(self) -> dict[str, Signature]:
        return {
            row["key"]: Signature(read_tensors(row["inputs"]), read_tensors(row["outputs"]))
            for row in self._ended()["signatures"]
        }

    @property
    def files(self) -> dict[str, bytes]:
        """The artifact's files by name, the main one first."""
        self.wait()
        return dict(self._files or {})

    @property
    def artifact(self) -> bytes:
        """The main file."""
        return next(iter(self.files.values()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the main file to the path, and any others beside it, each whole or not at all."""
        try:
            self._fetch(path)
        except NotFoundError:
            if not self._files:
                raise
            # The cache has lost the job, or is another machine's.
            (_, main), *others = self._files.items()
            target = Path(os.fsdecode(path))
            for name, data in others:
                write_whole(target.with_name(name), data)
            write_whole(target.resolve(), main)

    @property
    def passes(self) -> list[Pass]:
        """Those that ran, also if the job failed."""
        if self._passes is None:
            rows = call("trace", [], self.key)["passes"]
            self._passes = [Pass(**{key: row[key] for key in Pass.__dataclass_fields__}) for row in rows]
        return list(self._passes)

    def ir(self, after: PassName = "last", *, full: bool = False) -> str:
        """The IR after a pass. Only a full dump holds the large constants, and so compiles."""
        return str(call("ir", [f"--after={_word(after)}", *["--full"] * full], self.key)["ir"])

    def diff(self, of: PassName) -> str:
        """What a pass changed, as a unified diff."""
        return str(call("diff", [], self.key, _word(of))["diff"])

    @overload
    def graph(self, after: PassName = ..., format: Literal["json", "model-explorer"] = ...) -> Any: ...
    @overload
    def graph(self, after: PassName = ..., *, format: Literal["dot"]) -> str: ...
    @overload
    def graph(self, after: PassName, format: Literal["dot"]) -> str: ...

    def graph(self, after: PassName = "last", format: str = "json") -> Any:
        """The graph after a pass: parsed JSON, whose "nodes" come after their operands, or DOT's text."""
        report = call("graph", [f"--after={_word(after)}", f"--format={format}"], self.key)
        return report["dot"] if format == "dot" else report

    def trace_node(self, name: str) -> dict[str, Any]:
        """What became of a node of the source model: its "fate", the "pass" that decided it, and more."""
        return call("trace", [f"--node={name}"], self.key)

    @property
    def layer_errors(self) -> list[LayerError]:
        """What quantization costs in each layer, worst first. Needs `layer_errors=True` and `calibration`."""
        matches = [(row, _LAYER_ERROR.fullmatch(row.message)) for row in self.diagnostics]
        return [LayerError(row.location, m[3], float(m[1]), float(m[2])) for row, m in matches if m]

    def report(self) -> str:
        """One page of HTML that works offline."""
        return str(call("report", ["-o=-"], self.key)["html"])

    def _repr_html_(self) -> str:
        """In a frame, which keeps the report's styles and scripts apart from the notebook's."""
        try:
            page = html.escape(self.report())
        except Error as error:
            return f"<pre>{html.escape(f'{self!r}: {error}')}</pre>"
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return (
            f'<iframe title="smelt report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
        )

    def dump_ir(self, folder: str | os.PathLike[str], pattern: str = "") -> list[Path]:
        """Writes NNN-PASS.mlir for each pass whose name holds the regular expression.

        Files with such names from an earlier job are removed, so that the folder tells of one job.
        """
        chosen = [step for step in self.passes if not step.failed and re.search(pattern, step.name)]
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = [Path(folder, f"{step.index:03}-{_file_word(step.name)}.mlir") for step in chosen]
        for step, path in zip(chosen, paths, strict=True):
            path.write_text(self.ir(step), encoding="utf-8")
        known = {"import", *(_file_word(row["name"]) for row in passes())}
        for path in set(Path(folder).iterdir()) - set(paths):
            if (match := _DUMP_NAME.fullmatch(path.name)) and match[1] in known:
                path.unlink()
        return paths
