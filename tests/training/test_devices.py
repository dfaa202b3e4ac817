from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dro.errors import UserError
from dro.training import devices, loop
from dro.training.loop import train
from tests.training.problems import EVERY_OBJECTIVE, model, problem

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="there is no MPS device")


@pytest.mark.parametrize(("cuda", "mps", "taken"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_auto_takes_cuda_then_mps_then_the_cpu(monkeypatch, cuda, mps, taken):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(devices, "_probe_device", lambda _: None)
    assert devices.resolve("auto")[0] == taken
    if not cuda:
        with pytest.raises(UserError, match="'cuda' is not available"):
            devices.resolve("cuda")


def test_auto_falls_back_to_the_cpu_when_the_gpu_cannot_run_kernels(monkeypatch):
    def create_on_cpu_only(size, device):
        if device != "cpu":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return torch.zeros(size)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", create_on_cpu_only)
    device, name = devices.resolve("auto")
    assert device == "cpu"
    assert "no kernel image" in name


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)])
@pytest.mark.parametrize("kind", [{}, {"classes": 2}, {"regression": True}])
def test_a_device_trains_like_the_cpu(device, kind):
    task = problem(30, rate=1e-3, **kind)
    there, here = (train(task, EVERY_OBJECTIVE, each) for each in (device, "cpu"))
    np.testing.assert_allclose(there["curve_loss"], here["curve_loss"], rtol=2e-3)
    np.testing.assert_allclose(there["curve_weights"], here["curve_weights"], atol=0.03)
    assert np.isclose(there["test"], here["test"], atol=0.02).mean() > 0.97


class Recording(TorchDispatchMode):
    """What a CUDA graph does, on any device: the same kernels again on the same memory, and none of the Python."""

    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, kernel, _, arguments=(), keywords=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(kernel.tags)
        masks = [each for each in tree_leaves(arguments) if getattr(each, "dtype", None) == torch.bool]
        assert not waits or (kernel is torch.ops.aten.index.Tensor and not masks), f"{kernel} waits for the device"
        assert kernel is not torch.ops.aten.lift_fresh.default, "A tensor is sent from the host"
        results = kernel(*arguments, **keywords or {})
        self.kernels.append((kernel, arguments, keywords or {}, tree_leaves(results)))
        return results

    @torch.no_grad()
    def replay(self):
        for kernel, arguments, keywords, places in self.kernels:
            for place, result in zip(places, tree_leaves(kernel(*arguments, **keywords)), strict=True):
                if place is not None and place.data_ptr() != result.data_ptr():
                    place.copy_(result)


@pytest.mark.parametrize("kind", [{}, {"classes": 2}, {"regression": True}])
def test_a_step_needs_nothing_from_the_host_so_replaying_it_trains_alike(monkeypatch, kind):
    recording, slots, calls = Recording(), [], count(1)

    def replayed(step, _):
        def take(*arguments):
            if next(calls) <= devices.EAGER_STEPS:
                step(*arguments)
            elif not slots:
                slots.extend(argument.clone() for argument in arguments)
                with recording:
                    step(*slots)
            else:
                for slot, argument in zip(slots, arguments, strict=True):
                    slot.copy_(argument)
                recording.replay()

        return take

    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # So that the products are a GPU's.
    expected = train(task := problem(20, **kind), EVERY_OBJECTIVE, "cpu")
    monkeypatch.setattr(loop, "accelerated", replayed)
    np.testing.assert_equal(train(task, EVERY_OBJECTIVE, "cpu"), expected)
    assert recording.kernels


@needs_cuda
def test_no_step_waits_for_the_host(monkeypatch):
    taken = []

    def strict(step, _):
        def checked(*arguments):
            torch.cuda.set_sync_debug_mode("error")
            try:
                taken.append(step(*arguments))
            finally:
                torch.cuda.set_sync_debug_mode("default")

        return checked

    monkeypatch.setattr(loop, "accelerated", strict)
    train(problem(10), EVERY_OBJECTIVE, "cuda")
    assert len(taken) == 10


@needs_cuda
def test_a_stack_too_large_for_the_gpu_is_split():
    task = problem(6)
    task = replace(task, recipe=replace(task.recipe, hidden=(2_048, 2_048)))
    models = [model("erm", seed) for seed in range(16)]
    expected = train(task, models, "cuda")["curve_loss"]
    torch.cuda.empty_cache()
    before = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(1e9 / torch.cuda.get_device_properties(0).total_memory)
    try:
        found = train(task, models, "cuda")["curve_loss"]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before
    np.testing.assert_allclose(found, expected, rtol=0.05)
