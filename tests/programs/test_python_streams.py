"""The streams of CuPy and PyTorch, on a GPU."""

import numpy as np
import onepass
import pytest

pytestmark = pytest.mark.gpu
SHAPE = (64, 256, 256)
ASKED = {"low": "min(u)", "high": "max(u)"}


def delay(torch):
    """Keeps the current stream busy for about a tenth of a second."""
    torch.cuda._sleep(200_000_000)


@pytest.mark.parametrize(("source", "target"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_store_between_the_gpu_and_the_host_follows_the_side_stream(source, target):
    torch = pytest.importorskip("torch")
    u, out = torch.zeros(SHAPE, device=source), torch.zeros(SHAPE, device=target)
    with onepass.Service({"u": u}) as service:
        service.store("u", out)  # It compiles, which would outlast the delay.
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            delay(torch)
            out.fill_(-1)
            u.fill_(1)
            service.store("u", out)
        torch.cuda.synchronize()
    assert (out.min().item(), out.max().item()) == (1, 1)


@pytest.mark.parametrize("is_current", [True, False])
def test_a_conversion_follows_the_stream_that_writes_the_array(is_current):
    torch = pytest.importorskip("torch")
    u, side = torch.zeros(SHAPE, dtype=torch.int64, device="cuda"), torch.cuda.Stream()
    with onepass.Service({"u": u}, diagnostics=ASKED) as service:
        service.sample(0, 0)
        for step in (1, 2):
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                delay(torch)
                u.fill_(step)
                if is_current:
                    service.sample(step, step)
            if not is_current:
                service.sample(step, step, stream=side)
            assert (service.latest("low"), service.latest("high")) == (step, step)


def test_a_queued_sample_keeps_the_memory_that_a_tensor_has_given_up():
    torch = pytest.importorskip("torch")
    u, rows = torch.zeros(SHAPE, device="cuda"), []
    with onepass.Service({"u": u}, diagnostics=ASKED) as service:
        service.add_output(lambda *row: rows.append(list(row[2].values())))
        service.start()
        delay(torch)
        for step in range(3):
            u.data = u + 1
            torch.full_like(u, -1)  # It would take memory that had been freed.
            service.sample(step, step)
    assert rows == [[1, 1], [2, 2], [3, 3]]


def test_a_capture_of_pytorch_survives_the_refusals():
    torch = pytest.importorskip("torch")
    u, out = torch.zeros(SHAPE, device="cuda"), torch.zeros(SHAPE, device="cuda")
    u += 0  # Loads the kernel before the capture.
    graph = torch.cuda.CUDAGraph()
    with onepass.Service({"u": u}, diagnostics=ASKED) as service:
        service.sample(0, 0)
        onepass.reduce(ASKED, {"u": u})
        calls = [
            lambda: service.sample(1, 1),
            lambda: service.sample(1, 1, fields={"u": u}),
            lambda: service.store("u", out),
            lambda: onepass.reduce(ASKED, {"u": u}),
            lambda: onepass.reduce({"unplanned": "sum(u)"}, {"u": u}),
        ]
        with torch.cuda.graph(graph):
            u += 1
            for call in calls:
                with pytest.raises(onepass.InputError, match="captured"):
                    call()
            u += 1
        graph.replay()
        service.sample(1, 1)
        assert (service.latest("low"), service.latest("high")) == (2, 2)


def test_a_capture_of_cupy_survives_the_refusal():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        u = cupy.zeros(SHAPE)
        u += 1  # Compiles the kernel before the capture.
        with onepass.Service({"u": u}, diagnostics=ASKED) as service:
            service.sample(0, 0)
            stream.begin_capture()
            try:
                u += 1
                with pytest.raises(onepass.InputError, match="captured"):
                    service.sample(1, 1)
            finally:
                graph = stream.end_capture()
            graph.launch(stream)
            service.sample(1, 1)
            assert (service.latest("low"), service.latest("high")) == (2, 2)


def test_cupys_stream_is_that_of_the_arrays_device(monkeypatch):
    """With one GPU, only the question that CuPy is asked can show it."""
    cupy = pytest.importorskip("cupy")
    device, asked = cupy.cuda.runtime.getDeviceCount() - 1, []
    with cupy.cuda.Device(device):
        u = cupy.asarray(np.full(8, 2.0))
    ask = cupy.cuda.get_current_stream
    monkeypatch.setattr(cupy.cuda, "get_current_stream", lambda *a: asked.append(a) or ask(*a))
    assert onepass.reduce(ASKED, {"u": u}) == {"low": 2, "high": 2}
    assert (device,) in asked
