import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from .._compile import compile, submit
from .._files import scratch_folder
from .._job import Job
from .._options import AnyPath, Options
from ..errors import RejectedError, UsageError
from ._export import DEFAULT_SIGNATURE, check_functions, export_functions, export_keras_model, input_names
from ._samples import write_samples
from ._settings import (
    RepresentativeDataset,
    Settings,
    TargetSpec,
    UnsupportedSettingError,
    quantization_options,
)

Exporter = Callable[[Path], list[str]]
# The options that decide whether a model compiles and what inputs it has.
_SHAPING = ("input_shape", "input_order", "io_layout", "signature", "all_signatures", "rewrite", "rules")


class TFLiteConverter(Settings):
    """As tf.lite.TFLiteConverter. A setting that smelt would not honour raises UnsupportedSettingError."""

    optimizations: Any
    representative_dataset: Callable[[], Iterable[Any]] | RepresentativeDataset | None
    target_spec: TargetSpec
    inference_input_type: Any
    inference_output_type: Any
    allow_custom_ops: bool
    ir_dump_dir: AnyPath | None
    ir_dump_pass_regex: str | None
    #: Further keywords for `smelt.compile`, such as {"keep_float": ["head/MatMul"]}.
    smelt_options: Options
    #: That of the last `convert`.
    job: Job | None
    _source: str | Exporter
    _selection: Options
    _owner: Any

    _FIXED: ClassVar = {
        "experimental_new_converter": True,
        "experimental_new_quantizer": True,
        "experimental_new_dynamic_range_quantizer": True,
        "experimental_enable_resource_variables": True,
        "experimental_use_stablehlo_quantizer": False,
        "exclude_conversion_metadata": True,
        "unfold_batchmatmul": False,
        "_experimental_lower_tensor_list_ops": True,
        "_experimental_disable_per_channel": False,
    }

    def __init__(self, funcs: Sequence[Any], trackable_obj: Any = None) -> None:
        check_functions(funcs)
        self._begin(partial(export_functions, list(funcs)), {"all_signatures": True})
        if len(order := input_names(funcs)) > 1:
            self._selection["input_order"] = order
        # A function holds its variables weakly.
        self._owner = (trackable_obj, [function.variables for function in funcs])

    def _begin(self, source: str | Exporter, selection: Options) -> Self:
        self._source = source
        self._selection = selection
        self.optimizations = set()
        self.representative_dataset = None
        self.target_spec = TargetSpec()
        self.inference_input_type = self.inference_output_type = "float32"
        self.allow_custom_ops = False
        self.ir_dump_dir = self.ir_dump_pass_regex = None
        self.smelt_options = {}
        self.job = None
        return self

    @classmethod
    def from_concrete_functions(cls, funcs: Sequence[Any], trackable_obj: Any = None) -> Self:
        return cls(funcs, trackable_obj)

    @classmethod
    def from_keras_model(cls, model: Any) -> Self:
        if not hasattr(model, "layers"):
            raise UsageError(f"{type(model).__name__} is not a Keras model")
        return cls.__new__(cls)._begin(partial(export_keras_model, model), {"signature": DEFAULT_SIGNATURE})

    @classmethod
    def from_saved_model(
        cls,
        saved_model_dir: AnyPath,
        signature_keys: Iterable[str] | None = None,
        tags: Iterable[str] | None = None,
    ) -> Self:
        """Needs no TensorFlow. The default is every signature."""
        if tags and tags != "serve" and set(tags) != {"serve"}:
            raise UnsupportedSettingError(
                f"smelt does not honour tags = {tags!r}; it reads the graph tagged 'serve'"
            )
        keys = [signature_keys] if isinstance(signature_keys, str) else list(signature_keys or [])
        selection: Options = {"signature": keys} if keys else {"all_signatures": True}
        return cls.__new__(cls)._begin(os.fsdecode(saved_model_dir), selection)

    def _selected(self) -> Options:
        """A choice of signatures in `smelt_options` replaces the source's own."""
        selection = self._selection.copy()
        if self.smelt_options.get("signature"):
            selection.pop("all_signatures", None)
        if self.smelt_options.get("all_signatures"):
            selection.pop("signature", None)
        return selection

    def _options(self) -> Options:
        if self.ir_dump_pass_regex and self.ir_dump_dir is None:
            raise UsageError("ir_dump_pass_regex has no effect without ir_dump_dir")
        dataset = self.representative_dataset
        if dataset is not None and not callable(getattr(dataset, "input_gen", dataset)):
            raise UsageError(
                "representative_dataset must be a function that gives the samples; do not call it"
            )
        quantization = quantization_options(
            self.optimizations,
            self.target_spec,
            dataset is not None,
            self.inference_input_type,
            self.inference_output_type,
        )
        return {**self._selected(), "allow_custom_ops": bool(self.allow_custom_ops), **quantization}

    def _write_calibration(self, model: AnyPath, order: Sequence[str], path: Path) -> None:
        """A float compile tells the inputs' names, types and shapes, and finds a bad model early."""
        shaping: Any = {key: value for key, value in self.smelt_options.items() if key in _SHAPING}
        plain = compile(model, allow_custom_ops=bool(self.allow_custom_ops), **(self._selected() | shaping))
        generate: Any = getattr(self.representative_dataset, "input_gen", self.representative_dataset)
        write_samples(path, generate(), plain.signatures, order)

    def _keep(self, job: Job | None) -> None:
        self.job = job
        if job and self.ir_dump_dir is not None:
            job.dump_ir(self.ir_dump_dir, self.ir_dump_pass_regex or "")

    def convert(self) -> bytes:
        """Returns the .tflite file. If that fails, `ir_dump_dir` gets the IR up to the failure."""
        options = self._options()
        with scratch_folder() as folder:
            model = self._source if isinstance(self._source, str) else Path(folder, "saved_model")
            order = [] if isinstance(self._source, str) else self._source(Path(model))
            try:
                if self.representative_dataset is not None:
                    options["calibration"] = samples = Path(folder, "representative_dataset.npz")
                    self._write_calibration(model, order, samples)
                job = submit("compile", model, None, "model.tflite", {**options, **self.smelt_options})
            except RejectedError as error:
                self._keep(error.job)
                raise
        self._keep(job)
        return job.artifact
