"""The schedule, the policy and the search, on made-up scores. Nothing is trained here."""

import math
from dataclasses import replace

import numpy as np
import pytest

from semidual.core.measure.distances import SemiDual
from semidual.core.measure.measure import Measure
from semidual.core.solver.policy import Policy
from semidual.core.solver.schedule import Round, Schedule, annealing
from semidual.core.solver.search import Ending, Search, Worth
from semidual.core.solver.settings import PRESETS, Request
from semidual.core.solver.sizing import size
from semidual.core.solver.validation import Score

SE = 0.01  # Of the difference between any two scores.
ROWS = 400
NOISE = iter(np.linalg.qr(np.vander(np.linspace(-1, 1, ROWS), ROWS, increasing=True))[0].T[1:])
FIRST = size(Request(), 4, 5000, 5000).hyperparameters
SCHEDULE = Schedule.of(Request(), 1000, FIRST.sparsity, fresh=False)


def score(gain, inner_gap=0.0, round_trip=0.0, reach=4):
    """One that is `gain` standard errors ahead of the baseline. The noises are orthonormal."""
    values, rows = (
        next(NOISE) * ROWS * SE / math.sqrt(2) - gain * SE,
        Measure.of(np.zeros((ROWS, 1))),
    )
    return Score(SemiDual(values, np.zeros(ROWS), (rows, rows)), 4, inner_gap, round_trip, reach)


POLICY = Policy(score(0))
LONG = replace(POLICY, long=True)
EXPLODED = score(math.nan)


def test_the_default_schedule_adds_up():
    assert [r.steps for r in (*SCHEDULE.races, SCHEDULE.last)] == [50, 180, 170, 600]
    assert SCHEDULE.steps == 2 * (50 + 180 + 170) + 600 + 200


def test_the_papers_schedule_is_one_plain_round():
    schedule = Schedule.of(PRESETS["paper"], 10_000, 0, fresh=False)
    assert schedule == Schedule(("target",), (), Round(10_000, (1,)), 0)


def test_fresh_samples_need_no_sparsity_race_or_fine_tuning():
    assert Schedule.of(Request(), 1000, 0, fresh=True).steps == 2 * (50 + 180) + 170 + 600


def test_the_rate_warms_up_and_ends_at_zero():
    rates = [annealing(step, 1000) for step in (0, 19, 300, 650, 1000)]
    assert rates == pytest.approx([0.05, 1, 1, 0.5, 0])


@pytest.mark.parametrize(
    ("before", "after", "last", "accepted"),
    [
        pytest.param(score(10), score(12), False, True, id="better"),
        pytest.param(None, EXPLODED, False, False, id="not finite"),
        pytest.param(None, score(12, reach=1e4), False, False, id="far off"),
        pytest.param(score(10), score(12, inner_gap=0.8), False, False, id="lost the potential"),
        pytest.param(None, score(12, inner_gap=0.8), False, True, id="still warming up"),
        pytest.param(score(10), score(5), False, True, id="merely overfitted"),
        pytest.param(score(10), score(5), True, False, id="worse on rows that it trained on"),
        pytest.param(score(10), score(9), True, True, id="doubtfully worse"),
    ],
)
def test_which_rounds_stand(before, after, last, accepted):
    assert POLICY.accepts(before, after, last) is accepted


@pytest.mark.parametrize(
    ("policy", "lead", "round_trip", "overtakes"),
    [
        (POLICY, 0.3, 0, False),
        (POLICY, 2, 0, True),
        (POLICY, 2, 4 * SE, False),
        (POLICY, 2, 2 * SE, True),
        (replace(POLICY, fresh=True), 2, 0, False),
    ],
)
def test_the_targets_side_must_make_up_for_its_amortised_map(policy, lead, round_trip, overtakes):
    target, source = score(10 + lead, round_trip=round_trip), score(10, round_trip=1)
    assert policy.overtakes((target, "target"), (source, "source")) is overtakes


def search(scores, policy=POLICY, worth=1, promising=lambda trial: True):
    """Each round gives the next of `scores`, and its number for networks."""
    script = enumerate(scores, start=1)
    found = Search(SCHEDULE, policy, FIRST, lambda trials, *_: [next(script) for _ in trials])
    best, share, ending = found.run(0, lambda trial: Worth(worth, promising(trial)))
    assert share == (worth if best else 0)
    assert len(found.log) == len(scores)
    return best, ending, found.log


def lineage(trial):
    return [*lineage(trial.parent), trial.networks] if trial.parent else []


def test_the_better_side_and_sparsity_go_on_to_the_last_round():
    best, ending, log = search([score(g) for g in (5, 5, 8, 12, 13, 15, 16)])
    assert (ending, best.potential_on, lineage(best)) == (Ending.FINISHED, "target", [2, 4, 6, 7])
    assert best.total_steps == 1000
    assert best.hyperparameters.sparsity == pytest.approx(1.6 * 0.55 * FIRST.sparsity)
    assert [played.last for played in log] == [False] * 6 + [True]


def test_overfitting_ends_the_races_and_the_best_round_is_played_again():
    best, ending, log = search([score(g) for g in (6, 5, 12, 9, 8, 7, 13)])
    assert (ending, lineage(best)) == (Ending.OVERFITTED, [1, 7])
    assert (log[-1].steps, log[-1].last) == (3 * 180, True)


@pytest.mark.parametrize(("gap", "overfits"), [(2 * SE, True), (8 * SE, False)])
def test_a_loss_that_the_conjugates_lag_explains_is_no_overfitting(gap, overfits):
    assert LONG.overfits(score(20, inner_gap=gap), score(25)) is overfits


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_divergence_is_not_reported_as_overfitting(rounds):
    sound = [score(g) for g in (6, 5, 12, 9)][: 2 * rounds]
    best, ending, _ = search([*sound, *[EXPLODED] * 6, score(13)])
    assert ending is Ending.ROLLED_BACK
    assert "diverged" in ending
    assert best.total_steps < 1000


def test_a_divergence_is_not_reported_as_no_gain():
    assert search([score(0), score(0), *[EXPLODED] * 6], worth=0)[:2] == (
        None,
        Ending.DIVERGED,
    )


def test_a_last_round_that_keeps_diverging_is_dropped():
    best, ending, log = search([score(g) for g in (5, 5, 12, 8, 15, 13)] + [EXPLODED] * 3)
    assert (ending, best.networks) == (Ending.ROLLED_BACK, 5)
    rates = [played.hyperparameters.map_lr / FIRST.map_lr for played in log[-3:]]
    assert rates == pytest.approx([1, 1 / 3, 1 / 9])


def test_nothing_is_kept_if_every_round_explodes():
    assert search([EXPLODED] * 6)[:2] == (None, Ending.DIVERGED)


def test_networks_skip_the_last_round_only_if_they_are_worth_nothing():
    flat = [score(0) for _ in range(6)]
    assert search(flat, worth=0)[:2] == (None, Ending.NO_GAIN)
    assert search([*flat, score(0)], worth=0.3)[0].networks == 7


def test_training_ends_after_the_first_round_in_which_no_side_is_promising():
    flat = [score(0) for _ in range(6)]
    assert search(flat[:2], promising=lambda trial: False)[:2] == (None, Ending.NO_GAIN)
    assert search(flat[:4], promising=lambda trial: trial.networks == 2)[1] is Ending.NO_GAIN


def test_networks_that_are_clearly_worse_than_the_identity_play_no_last_round():
    assert search([score(-5) for _ in range(6)])[:2] == (None, Ending.UNDONE)


def test_a_side_that_is_slow_to_start_plays_the_second_round():
    best, _, _ = search([score(g) for g in (9, 1, 10, 14, 15, 16, 17)])
    assert best.potential_on == "target"


def test_a_side_that_has_learned_as_much_and_is_far_behind_plays_no_second_round():
    best, _, log = search([score(9), score(9, round_trip=10 * SE), *map(score, (12, 13, 15, 16))])
    assert lineage(best) == [1, 3, 5, 6]
    assert [played.potential_on for played in log].count("target") == 1


def test_a_side_that_needed_a_retry_loses_to_one_that_did_not():
    best, _, _ = search([EXPLODED, *(score(g) for g in (5, 9, 10, 12, 11, 13))])
    assert (best.potential_on, lineage(best)) == ("target", [2, 4, 5, 7])


def test_a_round_that_ends_far_ahead_of_its_conjugate_is_played_again_with_a_slower_potential():
    _, _, log = search([score(5, inner_gap=0.2), *(score(10 + k) for k in range(6))], LONG)
    assert [played.accepted for played in log[:2]] == [False, True]
    again = log[1].hyperparameters
    assert (3 * again.potential_lr, again.map_lr) == pytest.approx(
        (FIRST.potential_lr, FIRST.map_lr)
    )


def test_a_potential_that_outruns_its_conjugate_is_slowed_once_and_the_conjugate_never():
    _, _, log = search([score(10 + k, inner_gap=0.09) for k in range(7)], LONG)
    rates = [played.hyperparameters.potential_lr / FIRST.potential_lr for played in log]
    assert rates == pytest.approx([1, 1] + [1 / 3] * 5)
    assert {played.hyperparameters.map_lr for played in log} == {FIRST.map_lr}
