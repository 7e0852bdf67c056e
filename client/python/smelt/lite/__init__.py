"""A stand-in for tf.lite's converter: `from smelt.lite import TFLiteConverter`."""

from ..errors import RejectedError as ConverterError
from ._converter import TFLiteConverter
from ._settings import OpsSet, Optimize, RepresentativeDataset, TargetSpec, UnsupportedSettingError

__all__ = [
    "ConverterError",
    "OpsSet",
    "Optimize",
    "RepresentativeDataset",
    "TFLiteConverter",
    "TargetSpec",
    "UnsupportedSettingError",
]
