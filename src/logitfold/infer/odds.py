"""Odds ratios that can be published: unpenalised, in the data's units, with the method named."""

from logitfold.infer.options import OddsOptions
from logitfold.infer.result import OddsRatios

__all__ = ["OddsOptions", "OddsRatios"]
