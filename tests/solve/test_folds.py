import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from logitfold.solve.folds import grouped_folds, stratified_folds


@given(st.lists(st.integers(0, 4), min_size=2, max_size=200), st.integers(2, 12), st.integers(0, 9))
def test_folds_are_even_overall_and_in_every_class(labels, count, seed):
    labels = np.array(labels)
    folds = stratified_folds(labels, count, seed)
    for rows in [folds, *(folds[labels == label] for label in set(labels))]:
        assert np.ptp(np.bincount(rows, minlength=count)) <= 1


def test_a_fold_depends_only_on_seed_class_and_rank():
    mixed = np.random.default_rng(0).integers(3, size=100)
    order = np.argsort(mixed, kind="stable")
    folds = stratified_folds(mixed, 5, 1)
    assert np.array_equal(folds[order], stratified_folds(mixed[order], 5, 1))
    assert np.array_equal(folds, stratified_folds(2 * mixed + 1, 5, 1))
    assert not np.array_equal(folds, stratified_folds(mixed, 5, 2))


@given(st.integers(0, 1000), st.integers(2, 10))
def test_groups_stay_whole_and_no_fold_is_empty(seed, count):
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(12), random.integers(1, 30, 12)))
    folds = grouped_folds(random.integers(3, size=len(groups)), groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == 12
    assert set(folds) == set(range(count))


def test_groups_of_a_rare_class_go_to_different_folds():
    groups = np.repeat(np.arange(40), 5)
    labels = (groups % 8 == 0).astype(int)
    for seed in range(10):
        folds = grouped_folds(labels, groups, 5, seed)
        assert np.bincount(folds[labels == 1]).tolist() == [5] * 5
        assert np.bincount(folds).tolist() == [40] * 5


def test_grouped_folds_follow_the_seed_and_not_the_codes():
    groups = np.repeat(np.arange(20), np.arange(1, 21))
    labels = np.arange(len(groups)) % 2
    folds = grouped_folds(labels, groups, 4, 0)
    assert np.array_equal(folds, grouped_folds(2 * labels + 1, 100 - 3 * groups, 4, 0))
    assert not np.array_equal(folds, grouped_folds(labels, groups, 4, 1))
