"""Prep in other processes, under interruption, and without a cache folder."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest
from pandas.testing import assert_frame_equal

from fsteps import recipe, step_select_mrmr, step_select_relief
from fsteps.runtime.workers import Workers
from tests.support import ROOT, planted


def score_table(rec):
    return rec.prep().tidy(1)


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_workers_give_the_same_result(method):
    members = [step_select_relief(), step_select_mrmr()]
    rec = recipe("y ~ .", planted(600)).step_select_ubayfs(steps=members, top_p=3, n_resamples=5)
    expected = score_table(rec)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert_frame_equal(pool.submit(score_table, rec).result(120), expected, check_exact=True)


def test_works_where_no_cache_folder_is_writable():
    code = "from tests.support import *; print(select('swlda', planted(), top_p=2).selected)"
    # This locator only serves notebook cells, so Numba finds nowhere to cache.
    env = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=env, text=True)
        == "['x0', 'x1']\n"
    )


@pytest.mark.parametrize(
    "step", ["forests(top_p=2, trees=10**6)", "ubayfs(top_p=2, n_resamples=10**6)"]
)
@pytest.mark.skipif(os.name == "nt", reason="It sends a POSIX signal.")
def test_ctrl_c_stops_prep_and_leaves_the_recipe_usable(step):
    code = f"""
import signal
from fsteps import recipe
from tests.support import planted
signal.signal(signal.SIGINT, signal.default_int_handler)
rec = recipe("y ~ .", planted(2000))
try:
    rec.step_select_{step}.prep(progress=lambda label, done, total: done == 1 and print("started", flush=True))
except KeyboardInterrupt:
    print(rec.step_select_aov(top_p=2).prep().step(1).selected)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "started\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "['x0', 'x1']\n"
        finally:
            child.kill()


def test_threads_within_threads_do_not_wait_for_each_other():
    workers = Workers(n_jobs=2)

    def inner(number):
        shares = workers.share_out(lambda span: span.stop - span.start, 10)
        return sum(workers.map(abs, [number, -1, -1])) + sum(shares)

    assert list(workers.map(inner, range(20))) == list(range(12, 32))


def test_an_edit_to_a_kernel_reaches_its_callers_in_other_files(tmp_path):
    header = "from fsteps.runtime.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from fsteps.inner import one\n@kernel\ndef two(): return 2 * one()"
    )
    code = "import fsteps; fsteps.__path__.append('.'); import outer; print(outer.two())"
    for value in (1, 21):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef one(): return {value}")
        assert int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == 2 * value
