"""The network of `fast`: nothing but convolutions and ReLUs, which a CPU runs near its peak."""

import torch.nn.functional as F
from torch import Tensor, nn

from unveil.nn.network import Survey
from unveil.nn.tail import Tail, Upscaler


class Plain(Upscaler):
    """`depth` 3×3 layers of `width` channels, which add detail to the enlarged input."""

    def __init__(self, scale: int = 4, width: int = 32, depth: int = 10) -> None:
        super().__init__()
        self.scale, self.margin = scale, depth
        layers = [nn.Conv2d(i, width, 3, padding=1) for i in [3] + [width] * (depth - 2)]
        for layer in layers[1:]:
            # With no skips inside, layers that start near the identity let gradients through.
            layer.weight.data += nn.init.dirac_(layer.weight.data.clone())
        self.layers = nn.ModuleList(layers)
        self.tail = Tail(width, scale, skip=True)

    def features(self, x: Tensor, survey: Survey) -> Tensor:
        features = x - 0.5
        for layer in self.layers:
            features = F.relu(layer(features))
        return features
