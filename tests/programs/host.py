"""The host that release 0.2 ran up to step 6, to write host.h5 and host.state."""

import numpy as np
import onepass


def run(first: int, last: int, state: bytes = b"", upper: float = 2) -> bytes:
    a = np.zeros(4)
    diagnostics = {"average": "time_mean(mean(a, by=x))", "change": "rate(max(a))"}
    with onepass.Service({"a": a}, upper=upper, diagnostics=diagnostics) as service:
        service.add_output("host.h5", every=4, sample={"every": 1})
        if state:
            service.restore_state(state)
        for step in range(first, last + 1):
            a[:] = np.arange(4) + step**2
            service.sample(step, step / 4, last=step == last)
        return service.save_state()
