"""One step of optimization."""

from collections.abc import Callable

import torch
from torch import Tensor, distributed, nn

from writer_features.deep.device import mixed_precision, place, send
from writer_features.settings import Schedule
from writer_features.training.batches import Batch

WARM_UP = 3  # Calls before a graph is recorded. They make the optimizer's state, and let cuDNN choose its kernels.

type Loss = Callable[[Tensor, Tensor], Tensor]


class Stepper:
    """One step after another: on a GPU in mixed precision, and for batches of one shape."""

    def __init__(self, network: nn.Module, loss: Loss, schedule: Schedule, device: torch.device) -> None:
        place(network, device)
        on_gpu, is_shared = device.type == "cuda", distributed.is_initialized()
        self.network, self._loss, self._device = network, loss, device
        self._model = nn.parallel.DistributedDataParallel(network) if is_shared else network
        learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
        rate = torch.tensor(schedule.rate, device=device)  # A number would be fixed in the graph.
        self.optimizer = torch.optim.Adam(
            learned, rate, weight_decay=schedule.weight_decay, fused=True, capturable=on_gpu
        )
        self.scaler = torch.amp.GradScaler(enabled=on_gpu)
        self._replayed = Replayed() if on_gpu and not is_shared else None

    def __call__(self, batch: Batch, rate: float) -> Tensor:
        """The batch's loss, before the step."""
        self.optimizer.param_groups[0]["lr"].fill_(rate)
        inputs = send(batch[0], self._device), batch[1].to(self._device, non_blocking=True)
        return self._replayed(self._step, *inputs) if self._replayed else self._step(*inputs)

    def _step(self, images: Tensor, targets: Tensor) -> Tensor:
        self.optimizer.zero_grad()
        with mixed_precision(self._device):
            outputs = self._model(images)
        loss = self._loss(outputs.float(), targets)
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()


class Replayed:
    """Records the kernels of one function as a CUDA graph, and then replays those.

    Python takes longer to launch a step's thousand kernels one by one than a large GPU takes to run them.
    """

    def __init__(self) -> None:
        self._graph, self._stream, self._finished = torch.cuda.CUDAGraph(), torch.cuda.Stream(), torch.cuda.Event()
        self._calls = 0

    def __call__(self, work: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= WARM_UP:
            return self._warm_up(work, inputs)
        if self._calls == WARM_UP + 1:
            self._inputs = [tensor.clone() for tensor in inputs]
            # Other threads pin the next batches meanwhile.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._output = work(*self._inputs)
        for recorded, tensor in zip(self._inputs, inputs, strict=True):
            recorded.copy_(tensor)
        self._graph.replay()
        # Staying one step ahead keeps the GPU busy. Running further would only pile up batches.
        self._finished.synchronize()
        self._finished.record()
        return self._output.clone()

    def _warm_up(self, work: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            output = work(*inputs)
        torch.cuda.synchronize()
        return output
