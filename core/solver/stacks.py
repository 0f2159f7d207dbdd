"""A network's matrices, padded with zeros and stacked, so that one operation serves them all.

With matrices this small, starting an operation costs more than its arithmetic.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from semidual.core.solver.networks import Weights

# The longest side at which padding pays. For `mix3to10` at D = 64, a core loses by padding T.
LONGEST_ON_CPU, LONGEST_ON_GPU = 96, 256

Shapes = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class Layout:
    """Each stack's matrices, by name. The small ones share a stack, and the others are alone."""

    names: list[str]
    stacks: list[Shapes]

    @staticmethod
    def of(weights: Weights) -> "Layout":
        longest = LONGEST_ON_CPU if next(iter(weights.values())).is_cpu else LONGEST_ON_GPU
        shapes = {name: (w.shape[0], w.shape[1]) for name, w in weights.items()}
        small = {name: shape for name, shape in shapes.items() if max(shape) <= longest}
        large = [{name: shape} for name, shape in shapes.items() if name not in small]
        return Layout(list(weights), [small, *large] if small else large)

    def stacked(self, matrices: Weights) -> list[Tensor]:
        return [_padded([matrices[name] for name in shapes]) for shapes in self.stacks]

    def unstacked(self, stacks: Sequence[Tensor]) -> Weights:
        """Views, without the padding."""
        views = {
            name: stack[index, :rows, :columns]
            for shapes, stack in zip(self.stacks, stacks, strict=True)
            for index, (name, (rows, columns)) in enumerate(shapes.items())
        }
        return {name: views[name] for name in self.names}

    def spread(self, numbers: Mapping[str, float], like: Tensor) -> list[Tensor]:
        """A number for each matrix, in a shape that broadcasts over its stack."""
        return [like.new_tensor([[[numbers[name]]] for name in shapes]) for shapes in self.stacks]


def _padded(matrices: list[Tensor]) -> Tensor:
    if len(matrices) == 1:
        return matrices[0][None]
    rows, columns = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    stack = matrices[0].new_zeros(len(matrices), rows, columns)
    for index, matrix in enumerate(matrices):
        stack[index, : matrix.shape[0], : matrix.shape[1]] = matrix
    return stack
