"""PyTorch on resident tensors."""

from collections.abc import Callable

import torch

from ..measure import Array, Settings, Tensor


def finished(settings: Settings, job: Callable[[], Tensor]) -> Callable[[], Tensor]:
    def run() -> Tensor:
        result = job()
        if settings.cuda:
            torch.cuda.synchronize()
        return result

    return run


def compiled(
    settings: Settings, formula: Callable[..., Tensor], *arrays: Tensor, single: bool = False
) -> Callable[[], Tensor]:
    dtype = torch.float32 if single else torch.float64
    tensors = [torch.as_tensor(array, dtype=dtype, device=settings.device) for array in arrays]
    kernel = torch.compile(formula, dynamic=False, fullgraph=True)
    return finished(settings, lambda: kernel(torch, *tensors))


def copy(settings: Settings, array: Array) -> Callable[[], Tensor]:
    source = torch.as_tensor(array, device=settings.device)
    destination = torch.zeros_like(source)
    return finished(settings, lambda: destination.copy_(source))
