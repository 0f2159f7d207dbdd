"""The words that users choose between. The command line needs them before anything is imported."""

from typing import Literal

Side = Literal["source", "target"]
Direction = Literal["forward", "inverse"]
Preset = Literal["default", "accurate", "paper"]
Cost = Literal["euclidean", "standardized"]
Transform = Literal["none", "log1p", "asinh"]
Status = Literal["matches", "differs", "undecided"]
EstimatorName = Literal["neural", "quantile", "local", "linear", "mean_shift"]
