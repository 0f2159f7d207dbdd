"""The program that `compiler` starts. In a folder, it turns step.pickle into step.pt2."""

import pickle
import sys
from pathlib import Path

import torch
import torch._inductor
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves

OPTIONS = {
    "cpp.threads": 1,
    # These shorten the step.
    "cpp.enable_floating_point_contract_flag": "fast",
    "cpp.sqrt_without_errno": True,
    "cpp.vec_exp_u20": True,
    # These halve the time that it takes to compile.
    "aot_inductor.compile_wrapper_opt_level": "O0",
    "aot_inductor.enable_line_tables": False,
    "aot_inductor.precompile_headers": False,
    "cpp.vec_isa_ok": True,
}


def build(folder: Path) -> None:
    step, example = pickle.loads((folder / "step.pickle").read_bytes())
    leaves, shape = tree_flatten(example)
    leaves = [leaf.clone(memory_format=torch.contiguous_format) for leaf in leaves]

    def flat(*leaves: Tensor) -> list[Tensor]:
        return tree_leaves(step(*shape.unflatten(leaves)))

    # Tracing writes autograd's work out as plain operations, which is what export needs.
    program = torch.export.export(make_fx(flat, tracing_mode="fake")(*leaves), tuple(leaves))
    torch._inductor.aoti_compile_and_package(
        program, package_path=str(folder / "step.pt2"), inductor_configs=OPTIONS
    )


if __name__ == "__main__":
    build(Path(sys.argv[1]))
