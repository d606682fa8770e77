"""Forks, pickles, the interpreter's exit and Ctrl-C, each in a process of its own."""

import pickle
import subprocess
import sys
import textwrap

import bellfit
import numpy as np
import pytest

START = """
import multiprocessing, os, signal, threading, time
import bellfit, numpy as np
x = np.random.default_rng(1).normal(size=200_000)
likelihood = bellfit.Likelihood(x, model="2gauss", device="cpu", threads=2)
sets = np.tile([0, 1, 0.5, 1, 2.0], (64, 1))
"""


def run(code):
    done = subprocess.run(
        [sys.executable, "-c", START + textwrap.dedent(code)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_fork_can_go_on_after_a_call_on_several_threads():
    code = """
    def work(_):
        return likelihood(sets)[0], bellfit.fit({"x": x}, where="x<9", threads=2, device="cpu")["mean_x"][0]
    expected = work(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(work, range(2)) == [expected] * 2, pool.map(likelihood, sets[:1]) == [expected[0]])
    """
    assert run(code) == "True True"


def test_a_fork_during_a_call_names_itself():
    code = """
    threading.Thread(target=likelihood, args=[np.tile(sets, (9000, 1))], daemon=True).start()
    time.sleep(1)
    if os.fork() == 0:
        try:
            likelihood(sets)
        except bellfit.RunError as error:
            print(error)
    else:
        os.wait()
    """
    assert "at the fork" in run(code)


def test_daemon_threads_inside_calls_let_the_process_end():
    code = """
    def loop(own, sets):
        while True:
            own(sets)
    small = bellfit.Likelihood(x[:10], model="2gauss", device="cpu")
    for job in (likelihood, np.tile(sets, (9000, 1))), (small, sets):
        threading.Thread(target=loop, args=job, daemon=True).start()
    time.sleep(0.5)
    print("done")
    """
    assert run(code) == "done"


def test_ctrl_c_stops_a_search_that_would_take_hours():
    code = """
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        bellfit.search(x, model="sig:gauss+bkg:gauss", extended=True, signal="sig", toys=10**6, device="cpu",
                       fix={"sig.mean_x": 0, "sig.sigma_x": 0.1})
    except KeyboardInterrupt:
        print("stopped")
    """
    assert run(code) == "stopped"


def test_a_pickled_likelihood_scores_the_same_or_says_that_its_data_changed():
    data = {"x": np.arange(9.0), "key": np.arange(9) % 2}
    likelihood = bellfit.Likelihood(data, "x", group_by="key", fix={"sigma_x": 2})
    assert pickle.loads(pickle.dumps(likelihood.cost))(3) == likelihood.cost(3)
    data["x"] += 1
    with pytest.raises(bellfit.InputError, match="changed since"):
        pickle.loads(pickle.dumps(likelihood))
