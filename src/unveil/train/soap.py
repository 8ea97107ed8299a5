"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each layer's gradient statistics.

The libraries' versions loop over layers and read numbers back to the host, which on a GPU takes
longer than these small networks do. Here layers of one shape are stacked, and a step is a fixed
list of kernels that a CUDA graph can replay.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

BETAS = (0.95, 0.99)
SPIKE = 3.0
"""A gradient is cut to this multiple of the recent gradients' size."""
WIDEST = 1000
"""A basis costs the cube of a kernel's inputs, so wider kernels are left to Adam."""


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).flatten(1)  # a view, for channels-last weights


def _flat(tensor: Tensor) -> Tensor:
    return (_matrix(tensor) if tensor.ndim == 4 else tensor).flatten()


def _refined(statistics: Tensor, basis: Tensor) -> tuple[Tensor, Tensor]:
    """One round of orthogonal iteration: the new basis, and the order its columns took."""
    statistics, old = statistics.double(), basis.double()
    trace = statistics.diagonal(dim1=1, dim2=2).sum(1)[:, None, None]
    # The shift bounds the condition number, so that Cholesky, which batches well, can replace QR.
    power = statistics @ old / (trace + 1e-300) + 1e-6 * old
    order = (old * power).sum(1, keepdim=True).argsort(dim=2, descending=True, stable=True)
    power = power.take_along_dim(order, 2)
    factor, failed = torch.linalg.cholesky_ex(power.mT @ power)
    new = torch.linalg.solve_triangular(factor.mT, power, upper=True, left=False)
    return torch.where(failed[:, None, None] > 0, old.take_along_dim(order, 2), new), order


class Soap(torch.optim.Optimizer):
    """SOAP for convolution kernels and Adam for the rest. Call `refresh` every few steps."""

    def __init__(self, parameters: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        shapes: dict[tuple[int, ...], list[Tensor]] = defaultdict(list)
        for p in parameters:
            suits = p.ndim == 4 and len(p) > 1 and p[0].numel() <= WIDEST
            shapes[tuple(p.shape) if suits else ()].append(p)
        groups = [{"params": group, "stacked": bool(shape)} for shape, group in shapes.items()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})
        for group in self.param_groups:
            zeros = torch.zeros_like(self._gather(group, group["params"]))
            state = self.state[group["params"][0]]
            state.update(mean=zeros, square=zeros.clone())
            state.update(count=zeros.new_zeros(()), size=zeros.new_zeros(()))
            if group["stacked"]:
                for side, length in zip(("left", "right"), zeros.shape[1:], strict=True):
                    state[side] = torch.eye(length).to(zeros).repeat(len(zeros), 1, 1)
                    state[f"{side}_statistics"] = torch.zeros_like(state[side])

    @staticmethod
    def _gather(group: dict[str, object], tensors: list[Tensor]) -> Tensor:
        if group["stacked"]:
            return torch.stack([_matrix(tensor) for tensor in tensors])
        return torch.cat([_flat(tensor) for tensor in tensors])

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            parameters = group["params"]
            gradient = self._gather(group, [p.grad for p in parameters])
            update = self._direction(gradient, self.state[parameters[0]])
            if group["stacked"]:
                update += group["weight_decay"] * self._gather(group, parameters)
                parts = list(update.mul_(group["lr"]))
                views = [_matrix(p) for p in parameters]
            else:
                parts = list(update.mul_(group["lr"]).split([p.numel() for p in parameters]))
                views = [_flat(p) for p in parameters]
            assert all(v.data_ptr() == p.data_ptr() for v, p in zip(views, parameters, strict=True))
            torch._foreach_sub_(views, parts)

    @staticmethod
    def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
        count = state["count"].add_(1)
        size = gradient.nan_to_num_(0, 0, 0).norm()
        allowed = torch.where(count > 20, torch.minimum(size, SPIKE * state["size"] + 1e-8), size)
        state["size"].lerp_(allowed, 0.1)
        gradient *= allowed / (size + 1e-30)
        mean = state["mean"].lerp_(gradient, 1 - BETAS[0])
        if "left" in state:
            state["left_statistics"].baddbmm_(gradient, gradient.mT, beta=BETAS[1])
            state["right_statistics"].baddbmm_(gradient.mT, gradient, beta=BETAS[1])
            gradient, mean = (state["left"].mT @ x @ state["right"] for x in (gradient, mean))
        square = state["square"].lerp_(gradient.square(), 1 - BETAS[1])
        update = mean / (square.sqrt() + 1e-12)
        update *= (1 - BETAS[1] ** count).sqrt() / (1 - BETAS[0] ** count)
        update.clamp_(-2, 2)  # just after a change of basis, `square` can be far too small
        return state["left"] @ update @ state["right"].mT if "left" in state else update

    @torch.no_grad()
    def refresh(self) -> None:
        """Move each basis towards the eigenvectors of the latest statistics."""
        for state in self.state.values():
            if "left" in state:
                for side in ("left", "right"):
                    basis, order = _refined(state[f"{side}_statistics"], state[side])
                    state[side].copy_(basis)
                    index, axis = (order.mT, 1) if side == "left" else (order, 2)
                    state["square"].copy_(state["square"].take_along_dim(index, axis))
