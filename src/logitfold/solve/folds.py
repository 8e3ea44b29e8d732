"""Which fold each row belongs to.

Folds depend on the seed and the labels alone, never on how rows are stored or split into blocks.
Nor do they depend on unused class or group codes, so a subset of a table gets the same folds as
the same rows read afresh.
"""

import numpy as np

from logitfold.arrays import Ints


def stratified_folds(labels: Ints, count: int, seed: int) -> Ints:
    """Deal each class's rows evenly and at random into folds `0..count-1`.

    A row's fold is fixed by the seed, the class counts, its class and its rank in that class.
    Fold sizes differ by at most one row, overall and within every class.
    """
    random = np.random.default_rng(seed)
    folds = np.empty(len(labels), dtype=np.int32)
    dealt = 0
    for label in range(int(labels.max(initial=-1)) + 1):
        members = labels == label
        size = int(np.count_nonzero(members))
        # Each class starts at the fold where the last one stopped, which evens out the remainders.
        hand = np.arange(dealt, dealt + size, dtype=np.int32)
        hand %= count
        random.shuffle(hand)
        folds[members] = hand
        dealt += size
    return folds


def grouped_folds(labels: Ints, groups: Ints, count: int, seed: int) -> Ints:
    """Deal whole groups into folds `0..count-1`, spreading every class as evenly as they allow.

    Groups are ordered by their rarest class and then roughly by size, and dealt in turn. With
    fewer groups than folds, each has its own fold and the last folds are empty.
    """
    rows, sizes = len(labels), np.bincount(groups)
    class_sizes = np.bincount(labels)
    rarity = np.argsort(np.argsort(class_sizes, kind="stable")).astype(np.int32)[labels]
    rarest = np.full(len(sizes), len(class_sizes) - 1, dtype=np.int32)
    np.minimum.at(rarest, groups, rarity)
    rare_rows = np.bincount(groups[rarity == rarest[groups]], minlength=len(sizes))

    present = _in_order_of_appearance(groups, len(sizes))
    share = sizes[present] / rows + rare_rows[present] / np.sort(class_sizes)[rarest[present]]
    # Blurring the sizes lets the seed matter even where no two groups are the same size.
    share *= np.random.default_rng(seed).uniform(1, 2, len(present))
    order = present[np.lexsort((-share, rarest[present]))]

    fold_of_group = np.zeros(len(sizes), dtype=np.int32)
    fold_of_group[order] = np.arange(len(order)) % count
    return fold_of_group[groups]


def _in_order_of_appearance(groups: Ints, codes: int) -> Ints:
    first_row = np.full(codes, len(groups))
    np.minimum.at(first_row, groups, np.arange(len(groups)))
    return groups[np.sort(first_row[first_row < len(groups)])]
