"""Training on several processes, as `torchrun` starts them. Alone, each function does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor


def rank() -> int:
    return int(os.environ["RANK"]) if dist.is_torchelastic_launched() else 0


def size() -> int:
    return int(os.environ["WORLD_SIZE"]) if dist.is_torchelastic_launched() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Meet the other processes, and take this one's GPU."""
    if not dist.is_torchelastic_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def average(tensors: list[Tensor]) -> None:
    """Replace each tensor by its mean over the processes."""
    if size() > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors]) / size()
        dist.all_reduce(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def agree(seconds: float, stop: bool) -> tuple[float, bool]:
    """The latest clock, and whether any process must stop, so that all decide alike."""
    if size() > 1:
        both = torch.tensor([seconds, stop], dtype=torch.float64)
        dist.all_reduce(both, dist.ReduceOp.MAX)
        seconds, stop = float(both[0]), bool(both[1])
    return seconds, stop
