"""Timing, and the rows of the results table."""

import statistics
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

AGREEMENT = 1e-5
WORKLOADS = {}
_SPINNING = 0.15  # seconds for which the last library's idle threads stay busy
_ROUNDS, _TURN = 7, 0.15


@dataclass
class Row:
    """`peer_seconds / seconds` is held against the floor and the goal."""

    seconds: float
    peer: str
    peer_seconds: float
    remark: str = ""

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


class AbsentError(Exception):
    """A workload lacks its data or its only peer."""


def workload(name, /, floor=1.0, goal=None, **arguments):
    """Register a function that returns a `Row`. One function may serve several workloads."""

    def register(function):
        WORKLOADS[name] = floor, goal, lambda: function(**arguments)
        return function

    return register


def once(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_seconds(call, budget=1.0, warm=True):
    """The median of at least three runs after a warm-up; or one run, if that takes over 5 s."""
    time.sleep(_SPINNING)
    if warm:
        call()
    times = [once(call)[0]]
    while times[0] < 5 and (len(times) < 3 or (sum(times) < budget and len(times) < 2_000)):
        times.append(once(call)[0])
    return statistics.median(times)


def turn(call, warm=False):
    """The median of as many runs as fill a short spell."""
    if warm:
        call()
    time.sleep(_SPINNING)
    times = [once(call)[0]]
    while sum(times) < _TURN:
        times.append(once(call)[0])
    return statistics.median(times)


def in_turns(*timers, rounds=_ROUNDS):
    """Each timer's median. They take turns, so that a slow spell of the machine hits them all."""
    return np.median([[timer() for timer in timers] for _ in range(rounds)], axis=0).tolist()


def side_by_side(*calls):
    """Each call's median seconds, after a warm-up."""
    for call in calls:
        call()
    return in_turns(*(partial(turn, call) for call in calls))


def check_agreement(ours, theirs, tolerance=AGREEMENT):
    if not (gap := np.abs(np.asarray(ours) - theirs).max()) <= tolerance:
        raise AssertionError(f"the answers differ by {gap:.2g}")
