"""One training step, on a CPU or replayed as a CUDA graph."""

import torch
from torch import Tensor

from unveil.nn import Network
from unveil.nn.network import another_picture, each_picture
from unveil.train import team
from unveil.train.recipe import Recipe
from unveil.train.soap import Soap


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _loss(result: Tensor, target: Tensor, kind: str) -> Tensor:
    error = result - target
    if kind == "l1":
        return error.abs().mean()
    # Overshooting pure black or white is free, since results are clamped. They then stay pure.
    error = error * ~(((target <= 0) & (error < 0)) | ((target >= 1) & (error > 0)))
    # Each picture's own root keeps easy pictures in play, as a mean of PSNRs does.
    return (error.square().mean((1, 2, 3)) + 1e-8).sqrt().mean()


class Stepper:
    """Owns the optimiser, and turns a batch into a change of the weights."""

    def __init__(self, network: Network, recipe: Recipe, device: torch.device) -> None:
        self.cuda = device.type == "cuda"
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.parameters = list(network.parameters())
        rate = torch.zeros((), device=device)
        self.optimiser: torch.optim.Optimizer
        if recipe.optimiser == "soap":
            self.optimiser = Soap(self.parameters, rate, recipe.weight_decay)
        else:
            self.optimiser = torch.optim.AdamW(
                self.parameters, rate, weight_decay=recipe.weight_decay, capturable=self.cuda
            )
        halved = has_bfloat16(device)
        survey = another_picture if recipe.swap_gates else each_picture

        def loss(inputs: Tensor, targets: Tensor) -> Tensor:
            with torch.autocast(device.type, torch.bfloat16, halved, cache_enabled=False):
                result = network.run(inputs, survey)
            return _loss(result, targets, recipe.loss)

        self.loss = torch.compile(loss, dynamic=False) if self.cuda and recipe.compile else loss
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, step: int, rate: float, inputs: Tensor, targets: Tensor) -> Tensor:
        """Take step number `step`, and give its loss."""
        for group in self.optimiser.param_groups:
            group["lr"].fill_(rate)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        loss = (self._replay if self.cuda and team.size() == 1 else self._step)(inputs, targets)
        every = 20 if step < 200 else 40
        if isinstance(self.optimiser, Soap) and (step % every == 0 or step in (1, 2, 4, 8)):
            self.optimiser.refresh()
        return loss

    def _step(self, inputs: Tensor, targets: Tensor) -> Tensor:
        self.optimiser.zero_grad()
        loss = self.loss(inputs, targets)
        loss.backward()
        loss = loss.detach()
        team.average([loss, *(p.grad for p in self.parameters if p.grad is not None)])
        self.optimiser.step()
        return loss

    def _replay(self, inputs: Tensor, targets: Tensor) -> Tensor:
        if self.graph is None:
            return self._record(inputs, targets)
        self.inputs.copy_(inputs)
        self.targets.copy_(targets)
        self.graph.replay()
        return self.last_loss

    def _record(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """Take one real step, which compiles and tunes the kernels, and then record them."""
        torch.backends.cudnn.benchmark = True
        self.inputs: Tensor = inputs.clone()
        self.targets: Tensor = targets.clone()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            loss = self._step(self.inputs, self.targets)
        torch.cuda.synchronize()
        self.optimiser.zero_grad()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=stream):
            self.last_loss: Tensor = self._step(self.inputs, self.targets)
        return loss
