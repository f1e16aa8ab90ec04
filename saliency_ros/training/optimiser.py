"""The optimiser of the compact network and its teacher."""

import math

import torch
from torch import Tensor, nn


class Optimiser:
    """AdamW with a short warm-up and a cosine decay."""

    def __init__(self, module: nn.Module, rate: float, backbone_rate: float, steps: int) -> None:
        self._steps = steps
        self._parameters = [p for p in module.parameters() if p.requires_grad]
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in module.named_parameters():
            peak = backbone_rate if "backbone." in name else rate
            groups.setdefault((peak, 0.05 if parameter.ndim > 1 else 0.0), []).append(parameter)
        self.adam = torch.optim.AdamW(
            [
                {"params": members, "peak": peak, "weight_decay": decay}
                for (peak, decay), members in groups.items()
            ],
            fused=True,
        )

    def descend(self, loss: Tensor, index: int) -> Tensor:
        """Takes step number `index` down `loss`, and returns the loss."""
        progress = (index + 0.5) / self._steps
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * min(
                progress / 0.04, math.cos(progress * math.pi / 2) ** 2
            )
        self.adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._parameters, 2.0)
        self.adam.step()
        return loss
