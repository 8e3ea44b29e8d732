"""Calls from several threads and processes are right, and stay within the cores."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import logitfold as lf
from logitfold.threads import in_parallel, using_threads


def held_out(seed, n_jobs=None):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12_000, 12))
    y = X[:, 0] > rng.logistic(size=len(X))
    model = lf.LogitClassifier(n_jobs=n_jobs)
    return np.stack([lf.evaluate(model, X, y, cv=cv).probabilities for cv in (3, "loo")])


def blas_limits():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def threads_used(n_jobs):
    with using_threads(n_jobs):
        return set(in_parallel(lambda _: threading.get_ident(), range(200)))


def test_the_number_of_threads_changes_no_digit():
    np.testing.assert_array_equal(held_out(0, n_jobs=1), held_out(0, n_jobs=-1))


def test_calls_from_several_threads_are_right_and_restore_blas():
    expected, limits = [held_out(seed) for seed in range(4)], blas_limits()
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(held_out, range(4))), expected)
    assert blas_limits() == limits


def test_callers_share_one_pool_no_larger_than_the_machine():
    with ThreadPoolExecutor(1 + os.cpu_count()) as pool:
        used = set().union(*pool.map(threads_used, [-1] * 20))
    assert len(used) <= os.cpu_count() + (os.cpu_count() == 1)
    with using_threads(-1):
        assert blas_limits() == {1}


def test_blas_is_held_whichever_thread_calls():
    def limits_inside():
        with using_threads(-1):
            return blas_limits()

    assert limits_inside() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limits_inside).result() == {1}


def test_the_default_follows_the_blas_limit():
    with threadpool_limits(1):
        assert threads_used(None) == {threading.get_ident()}


def test_worker_processes_are_right():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12_000, 12)), rng.integers(0, 2, 12_000)
    fits = [joblib.delayed(lf.LogitClassifier(C).fit)(X, y) for C in (0.1, 1.0)]
    for model in joblib.Parallel(2)(fits):
        np.testing.assert_array_equal(model.coef_, lf.LogitClassifier(model.C).fit(X, y).coef_)
