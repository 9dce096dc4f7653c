"""The base for parts that fine-tune a pretrained transformer. A run holds only the weights that were trained."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tadl.component import Component, Context, Count
from tadl.compute import hardware, networks
from tadl.messages import TadlError
from tadl.storage.bundle import NeedsPretrained
from tadl.training import Trainable, length_batches, own_random_state, packed


class FineTuned(Trainable, NeedsPretrained):
    """A subclass's `network` holds what `transformer` returns, and its `fit` calls `tune_on`."""

    layers: Count | None
    batch_size: Count
    max_batches: Count | None

    weights_: dict[str, np.ndarray]  # those that were trained, in half precision

    def transformer(self, auto_class: str) -> Any:
        """The pretrained network, with all but its last `layers` frozen. Its embeddings, which are large, stay."""
        network = self.pretrained.load(auto_class, dtype=torch.float32).requires_grad_(False)
        network.config.use_cache, depth = False, network.config.num_hidden_layers
        stacks = [each for each in network.modules() if isinstance(each, nn.ModuleList) and len(each) == depth]
        if network.config.is_encoder_decoder or not stacks:
            raise TadlError(f"{self.source_} cannot be fine-tuned. Choose a model like BERT or GPT-2.")
        stacks[0][-(self.layers or depth) :].requires_grad_(True)
        return network

    def tune_on(self, context: Context, sequences: list[list[int]], **data: Tensor) -> None:
        """`sequences` are token ids, which are `packed` into `self.data`."""
        self.train_on(context, **packed([*map(np.array, sequences)]), **data)
        trained = {name: weight for name, weight in self.net.named_parameters() if weight.requires_grad}
        self.weights_ = {name: weight.detach().half().cpu().numpy() for name, weight in trained.items()}
        del self.net

    def batches(self) -> list[Tensor]:
        return length_batches(self.data["lengths"], self.batch_size)[: self.max_batches]

    @cached_property
    def tuned(self) -> Any:
        """The network with its trained weights, which is the same after a fit as after loading."""
        with own_random_state():
            network = self.network()
        networks.load_changes(network, self.weights_)
        return network.to(hardware.device()).eval().requires_grad_(False)

    def state(self) -> dict[str, Any]:
        return Component.state(self)

    def restore(self, state: dict[str, Any]) -> None:
        Component.restore(self, state)
