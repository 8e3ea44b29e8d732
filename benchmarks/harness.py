"""Timing, and the rows of the results table."""

import statistics
import time
from dataclasses import dataclass

import numpy as np

AGREEMENT = 1e-5
WORKLOADS = {}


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
    time.sleep(0.15)  # the last library's idle threads spin for a while
    if warm:
        call()
    times = [once(call)[0]]
    while times[0] < 5 and (len(times) < 3 or (sum(times) < budget and len(times) < 2_000)):
        times.append(once(call)[0])
    return statistics.median(times)


def side_by_side(*calls, budget=1.0):
    """Each call's median. Quick calls take turns, so that a slow spell of the machine hits all."""
    rounds = [[median_seconds(call, budget / 5) for call in calls]]
    while len(rounds) < 5 and max(rounds[0]) < budget / 5:
        rounds.append([median_seconds(call, budget / 5, warm=False) for call in calls])
    return np.median(rounds, axis=0).tolist()


def check_agreement(ours, theirs, tolerance=AGREEMENT):
    if not (gap := np.abs(np.asarray(ours) - theirs).max()) <= tolerance:
        raise AssertionError(f"the answers differ by {gap:.2g}")
