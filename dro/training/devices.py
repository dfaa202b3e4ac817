"""Choosing a device, and getting the most from it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from dro.errors import UserError

Step = Callable[[Tensor, Tensor], None]
EAGER_STEPS = 3
DEVICE_NAMES = {"cuda": "NVIDIA GPU (CUDA)", "mps": "Apple GPU (MPS)", "cpu": "CPU"}


def resolve(requested_device: str) -> tuple[str, str]:
    """Return the device to use and its display name. `auto` takes CUDA, then Apple's MPS, then the CPU.

    A GPU that torch detects but cannot run on is skipped, and the name says so.
    """
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    cause = ""
    for device in DEVICE_NAMES if requested_device == "auto" else [requested_device]:
        if available.get(device):
            if (failure := _probe_device(device)) is None:
                return device, DEVICE_NAMES[device] + cause
            cause = f", because the {DEVICE_NAMES[device]} cannot run this build of torch ({failure})"
    raise UserError(f"The device {requested_device!r} is not available here{cause}. Choose 'auto' or 'cpu'.")


def _probe_device(device: str) -> str | None:
    """Run a kernel on `device`, and return the first line of the error if that fails."""
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0][:200]
    return None


@contextmanager
def one_core() -> Iterator[None]:
    """On matrices this small, threads gain little, and they stall badly when another process wants a core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):  # Models may diverge.
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """One matrix product a model. On a CPU it is NumPy's, since torch's leaves AVX-512 unused on AMD's."""
    if not left.is_cpu:
        return torch.bmm(left, right, out=out)
    out = left.new_empty(*left.shape[:2], right.shape[2]) if out is None else out
    np.matmul(left.numpy(), right.numpy(), out=out.numpy())
    return out


def accelerated(step: Step, device: torch.device) -> Step:
    """On CUDA, record the step as a graph and replay it: launching its kernels costs more than running them."""
    if device.type != "cuda":
        return step
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    slots: list[Tensor] = []
    calls = 0

    def replayed(*arguments: Tensor) -> None:
        nonlocal calls
        calls += 1
        if calls <= EAGER_STEPS:  # Lazy set-up must happen before recording, and off the main stream.
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                step(*arguments)
            torch.cuda.current_stream().wait_stream(side)
            return
        if not slots:
            slots.extend(argument.clone() for argument in arguments)
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                step(*slots)
        for slot, argument in zip(slots, arguments, strict=True):
            slot.copy_(argument)
        graph.replay()

    return replayed
