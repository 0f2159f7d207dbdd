"""The words that users choose between. The command line needs them before anything is imported."""

from typing import Literal

Side = Literal["source", "target"]
Direction = Literal["forward", "inverse"]
Preset = Literal["default", "accurate", "paper"]
Cost = Literal["euclidean", "standardized"]
EstimatorName = Literal["neural", "linear", "mean_shift"]
