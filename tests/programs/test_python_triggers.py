"""`when=` and `times=` of add_output, and the bounds of time statistics in xarray."""

import numpy as np
import onepass
import pytest


def test_outputs_take_listed_times_and_conditions():
    u = np.zeros(4)
    steps = []
    diagnostics = {"peak": "max(u)", "average": "time_mean(peak)"}
    with onepass.Service({"u": u}, diagnostics=diagnostics) as service:
        service.add_output(lambda step, *_: steps.append(step), when="peak > 1.5")
        service.add_output("listed.h5", times=np.array([2.5, 5]), diagnostics=["average"])
        with pytest.raises(onepass.InputError, match="only one of"):
            service.add_output("both.h5", every=2, times=1)
        for step in range(7):
            u[1] = step % 3
            service.sample(step, float(step))
    assert steps == [2, 5]
    series = onepass.open("listed.h5")
    assert series["average"].attrs["cell_methods"] == "time: mean"
    assert series[series["time"].attrs["bounds"]].values.tolist() == [[0, 3], [0, 5]]
