"""What a sentence-transformers model declares in its files: its pooling, its prompt and its layers after pooling."""

from collections.abc import Callable

import numpy as np

from tadl.messages import TadlError
from tadl.storage.hub import Pretrained

POOLINGS = ("mean", "cls", "lasttoken", "max")


def _modules(pretrained: Pretrained, kind: str) -> list[str]:
    """The folders of a sentence-transformers model's modules of one kind."""
    return [module["path"] for module in pretrained.json("modules.json") if module["type"].endswith(kind)]


def pooling(pretrained: Pretrained) -> str:
    for path in _modules(pretrained, "Pooling"):
        config = pretrained.json(f"{path}/config.json")
        flags = [key.split("_")[2] for key, on in config.items() if key.startswith("pooling_mode_") and on]
        mode = config.get("pooling_mode") or "+".join(flags)
        if str(mode) not in POOLINGS:
            raise TadlError(f"tadl lacks this model's pooling, {mode}. Set encoder.pooling: {list(POOLINGS)}.")
        return mode
    return "mean"


def pools_prompt(pretrained: Pretrained) -> bool:
    """Some models leave their prompt's tokens out of the pooling."""
    configs = (pretrained.json(f"{path}/config.json") for path in _modules(pretrained, "Pooling"))
    return all(config.get("include_prompt", True) for config in configs)


def prompt(pretrained: Pretrained) -> str:
    config = pretrained.json("config_sentence_transformers.json")
    return (config.get("prompts") or {}).get(config.get("default_prompt_name")) or ""


def dense_layers(pretrained: Pretrained) -> Callable[[np.ndarray], np.ndarray]:
    """The layers that some sentence encoders, such as LaBSE, put after pooling. Only they need torch."""
    if not _modules(pretrained, "Dense"):
        return lambda vectors: vectors
    import torch
    from safetensors.torch import load_file
    from torch import nn

    layers = nn.Sequential()
    for path in _modules(pretrained, "Dense"):
        config, weights = pretrained.json(f"{path}/config.json"), pretrained.file(f"{path}/model.safetensors")
        if weights is None:
            raise TadlError(f"{pretrained.source} lacks {path}/model.safetensors. Save it again with safetensors.")
        linear = nn.utils.skip_init(nn.Linear, config["in_features"], config["out_features"], config["bias"])
        linear.load_state_dict({key.removeprefix("linear."): value for key, value in load_file(weights).items()})
        layers.extend([linear, getattr(nn, config["activation_function"].rpartition(".")[2])()])
    return lambda vectors: layers(torch.from_numpy(vectors)).numpy(force=True)
