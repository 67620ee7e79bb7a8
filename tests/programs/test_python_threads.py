"""A service among threads, interrupts, failing outputs and the garbage collector."""

import gc
import itertools
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onepass
import pytest
from harness import read


def in_threads(*works):
    """Runs them all at once, and fails if one raises or does not end."""
    failures = []

    def run(work):
        try:
            work()
        except BaseException as error:
            failures.append(error)

    threads = [threading.Thread(target=run, args=[work], daemon=True) for work in works]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(30)
    assert not any(thread.is_alive() for thread in threads)
    assert failures == []


def interrupted(work, line):
    """Raises KeyboardInterrupt before the package's so-manieth line, if `work` gets that far."""
    lines = itertools.count()

    def trace(frame, event, _):
        if not frame.f_globals["__name__"].startswith("onepass"):
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


@pytest.mark.parametrize("regrids", [False, True])
def test_an_interrupt_leaves_the_old_arrays_or_the_new(regrids):
    def fields(value):
        return {"a": np.full(64, value), "b": np.full(64, value)}

    def replace():
        if regrids:
            service.set_blocks([onepass.Block(fields(2.0))])
        else:
            service.sample(0, 0, fields=fields(2.0))

    seen = set()
    for line in itertools.count():
        with onepass.Service(fields(1.0), diagnostics={"s": "mean(10*a + b)"}) as service:
            if not interrupted(replace, line):
                break
            litter = [np.full(64, -1.0) for _ in range(8)]  # It takes any memory that was freed.
            service.sample(1, 1)
            seen.add(service.latest("s"))
            del litter
    assert seen == {11, 22}


def test_an_interrupt_does_not_end_an_output():
    rows = []

    def record(step, time, values):
        rows.append((step, values["step_size"]))
        if step == 1:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with onepass.Service({"u": np.ones(2)}, diagnostics={"step_size": "dt"}) as service:
            service.add_output(record)
            service.sample(0, 0)
            with pytest.raises(KeyboardInterrupt):
                service.sample(1, 1)
            service.sample(2, 3)
    finally:
        signal.signal(signal.SIGINT, before)
    assert rows == [(0, 0), (1, 1), (2, 2)]


def test_a_failing_function_is_reported_at_once_and_other_outputs_go_on():
    failures = []
    with onepass.Service({"u": np.ones(2)}, diagnostics={"s": "sum(u) + step"}) as service:
        service.add_output(lambda step, *_: 1 / (step - 100), every=100, diagnostics="s")
        service.add_output("run.h5", every=100, diagnostics="s")
        for step in range(701):
            try:
                service.sample(step, step)
            except ZeroDivisionError:
                failures.append(step)
    assert failures in ([100], [101])
    assert read()["s"].tolist() == list(range(2, 703, 100))


def test_each_call_is_atomic():
    def store(value):
        u, out = np.full(8, value), np.zeros(8)
        for _ in range(300):
            service.store("u", out, fields={"u": u})
            assert out[0] == value

    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with onepass.Service({"u": np.zeros(8)}) as service:
            in_threads(*[lambda value=value: store(value) for value in (1.0, 2.0, 3.0)])
    finally:
        sys.setswitchinterval(before)


def test_a_function_may_reduce_and_wait_for_threads_that_do():
    def total(value):
        return onepass.reduce({"s": "sum(u)"}, {"u": np.full(2, float(value))})["s"]

    def record(step, *_):
        rows.append(total(step) + pool.submit(total, step).result(10))

    def sample():
        with onepass.Service({"u": np.ones(2)}, diagnostics={"s": "sum(u)"}) as service:
            service.add_output(record)
            for step in range(50):
                service.sample(step, step)

    rows, others = [], []
    with ThreadPoolExecutor(1) as pool:
        in_threads(sample, lambda: others.extend(map(total, range(200))))
    assert (rows, others) == (list(range(0, 200, 4)), list(range(0, 400, 2)))


def test_a_service_whose_functions_are_its_owners_methods_is_collected_and_closed():
    rows = []

    class Simulation:
        def __init__(self):
            self.u, self.rows = np.ones(2), rows
            asked = {"m": "time_mean(mean(u))"}
            self.service = onepass.Service({"u": self.u}, diagnostics=asked, faces={"x": self.face})
            self.service.add_output(self.record, every=4)

        def face(self, s):
            return s

        def record(self, step, time, values):
            self.rows.append((step, values["m"]))

    owner = Simulation()
    for step, owner.u[:] in enumerate([1, 2, 3, 4]):
        owner.service.sample(step, step)
    memory = weakref.ref(owner.u)
    del owner
    gc.collect()
    assert (memory(), rows[-1]) == (None, (3, 2.5))
