"""ENOT (Buzun et al., 2024) as the `ott-jax` package ships it, on a budget of CPU time."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np
import optax
from ott.neural.methods.expectile_neural_dual import ExpectileNeuralDual

from semidual.core.arrays import Array

BATCH = 512
LEARNING_RATE = 5e-4


def enot(source: Array, target: Array, points: Array, seconds: float) -> Array:
    """Train the package's 4 × 128 ELU networks, and transport `points`.

    The clouds are centred and share one scale, which leaves the optimal map as it is.
    The learning rate falls to zero with the budget, so the run is annealed and not cut off.
    """
    scale = np.sqrt((source.var(axis=0).mean() + target.var(axis=0).mean()) / 2)
    rng, start = np.random.default_rng(0), time.process_time()
    adam = optax.inject_hyperparams(optax.adam)(LEARNING_RATE, b1=0.9, b2=0.99)
    solver = ExpectileNeuralDual(
        source.shape[1],
        optimizer_f=adam,
        optimizer_g=adam,
        expectile_loss_coef=0.5,
        num_train_iters=10**9,
        valid_freq=10**9,
    )

    def batches(cloud: Array) -> Iterator[np.ndarray]:
        centred = ((cloud - cloud.mean(axis=0)) / scale).astype(np.float32)
        while True:
            yield centred[rng.integers(len(cloud), size=BATCH)]

    def anneal(*_: object) -> None:
        spent = (time.process_time() - start) / seconds
        if spent >= 1:
            raise TimeoutError
        for state in (solver.state_f, solver.state_g):
            rate = state.opt_state.hyperparams["learning_rate"]
            rate = rate * 0 + LEARNING_RATE * (1 + np.cos(np.pi * spent).item()) / 2
            state.opt_state.hyperparams["learning_rate"] = rate

    with contextlib.suppress(TimeoutError):
        solver(batches(source), batches(target), batches(source), batches(target), anneal)
    moved = solver.to_dual_potentials().transport((points - source.mean(axis=0)) / scale)
    return np.asarray(moved, dtype=float) * scale + target.mean(axis=0)
