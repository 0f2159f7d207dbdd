"""The `problem` part of a spec: which samples an experiment is about."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from semidual.core.spec.fields import Count, Name, Strict, Text

BENCHMARKS = ("clusters", "gaussian", "mix3to10")
MIX3TO10_DIMS = (2, 4, 8, 16, 32, 64, 128)


class Benchmark(Strict):
    """A pair whose optimal map is known."""

    benchmark: Name
    """One that `GET /benchmarks` lists: built in, or a plug-in."""
    dim: Count = 2

    @model_validator(mode="after")
    def _published_dimension(self) -> Self:
        if self.benchmark == "mix3to10" and self.dim not in MIX3TO10_DIMS:
            raise ValueError(f"for mix3to10, dim must be one of {MIX3TO10_DIMS}")
        return self


class Truth(Strict):
    """Two datasets that are paired row by row: test points, and their true images."""

    points: Text
    mapped: Text


class Datasets(Strict):
    """Two uploaded samples, by their ids."""

    source: Text
    target: Text
    truth: Truth | None = Field(default=None, exclude_if=lambda truth: truth is None)
    """It serves only to score."""

    @property
    def ids(self) -> dict[str, str]:
        """Every dataset, by its field."""
        of_truth = {f"truth.{field}": id_ for field, id_ in self.truth or ()}
        return {"source": self.source, "target": self.target} | of_truth


class Batches(Strict):
    """Uploaded batches by their ids, each to be moved onto the reference."""

    batches: Annotated[list[Text], Field(min_length=1)]
    reference: Text | None = None
    """It may be one of the batches. Left out, the most central of them is picked."""

    @model_validator(mode="after")
    def _something_to_move(self) -> Self:
        if len(set(self.batches)) < len(self.batches):
            raise ValueError("batches lists a dataset twice")
        if self.batches == [self.reference or self.batches[0]]:
            raise ValueError("a correction needs two batches, or one and a reference")
        return self

    @property
    def moved(self) -> list[str]:
        return [id_ for id_ in self.batches if id_ != self.reference]


def _problem_tag(value: Any) -> str:
    keys = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    if "batches" in keys or "reference" in keys:
        return "Batches"
    return "Datasets" if "source" in keys or "target" in keys else "Benchmark"


AnyProblem = Annotated[
    Annotated[Benchmark, Tag("Benchmark")]
    | Annotated[Datasets, Tag("Datasets")]
    | Annotated[Batches, Tag("Batches")],
    Discriminator(_problem_tag),
]
