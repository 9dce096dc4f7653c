"""The ONNX graph of BERT (Devlin et al. 2019), RoBERTa or MPNet, written straight from a model's weights.

Tracing the torch network would mean importing torch and transformers, which alone takes longer than a small fit.
"""

import re
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

Weights = dict[str, np.ndarray]

LARGEST_WEIGHT = 63  # seven bits. AVX2 adds pairs of products in 16 bits, so with eight it would saturate
LARGEST_LEVEL = 127  # of a signed byte
GELU_DEPTH = 0.17
BUCKETS, EXACT_DISTANCES, FARTHEST = 32, 8, 128  # of MPNet's relative positions
OPSETS, IR_VERSION = {"": 18, "com.microsoft": 1}, 9
_RUNTIMES_OWN = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_PREFIX = re.compile(r"^.+\.(?=embeddings\.|encoder\.(layer|relative))")  # such as "bert.", in a model with a head
_RENAMED = {  # to BERT's names
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "attention.attn.q.": "attention.self.query.",
    "attention.attn.k.": "attention.self.key.",
    "attention.attn.v.": "attention.self.value.",
    "attention.attn.o.": "attention.output.dense.",
    "attention.LayerNorm": "attention.output.LayerNorm",
}


def graph_of(config: dict[str, Any], weights: Weights, changes: Weights, int8: bool, middle: int) -> bytes:
    """From "ids", which are rows of one length, to the layer "last", and the one above `middle` layers, "middle"."""
    writer = _BertWriter(
        config, {_bert_name(name): array for name, array in [*weights.items(), *changes.items()]}, int8
    )
    layers = writer.layers("ids")
    return writer.serialise({"last": layers[-1], "middle": layers[middle]})


def _bert_name(name: str) -> str:
    for other, berts in _RENAMED.items():
        name = name.replace(other, berts)
    return _PREFIX.sub("", name)


class _BertWriter:
    """Each method adds nodes to the graph. Values go by their names."""

    def __init__(self, config: dict[str, Any], weights: Weights, int8: bool) -> None:
        self.config, self.weights, self.int8 = config, weights, int8
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        empty = helper.make_graph([], "encoder", [helper.make_tensor_value_info("ids", TensorProto.INT64, "bt")], [])
        self.model = helper.make_model(empty, opset_imports=opsets, ir_version=IR_VERSION)

    def layers(self, ids: str) -> list[str]:
        """The embeddings, and then each layer's output."""
        places = self.node("CumSum", self.node("Expand", 1, self.node("Shape", ids)), 1)  # from 1, along each row
        bias = ["", self.relative_bias(places)] if self.config["model_type"] == "mpnet" else []
        layers = [self.embeddings(ids, places)]
        for number in range(self.config["num_hidden_layers"]):
            name = f"encoder.layer.{number}"
            attended = self.attention(layers[-1], f"{name}.attention", bias)
            layers.append(self.feed_forward(attended, name))
        return layers

    def embeddings(self, ids: str, places: str) -> str:
        if self.config["model_type"] == "bert":
            positions = self.node("Sub", places, 1)
        else:  # these count on from the id of padding, and pass over it
            padding = 1 if self.config["model_type"] == "mpnet" else self.config.get("pad_token_id", 1)
            is_token = self.node("Cast", self.node("Not", self.node("Equal", ids, padding)), to=TensorProto.INT64)
            positions = self.node("Add", self.node("Mul", self.node("CumSum", is_token, 1), is_token), padding)
        first_type = self.weights.get("embeddings.token_type_embeddings.weight", [0])[0]
        by_position = self.node("Gather", self.weight("embeddings.position_embeddings.weight") + first_type, positions)
        return self.add_and_norm(self.words(ids), by_position, "embeddings")

    def words(self, ids: str) -> str:
        table = self.weight("embeddings.word_embeddings.weight")
        if not self.int8:
            return self.node("Gather", table, ids)
        levels, scales = _quantised(table, LARGEST_LEVEL)
        found = self.node("Cast", self.node("Gather", levels, ids), to=TensorProto.FLOAT)
        return self.node("Mul", found, self.node("Gather", scales[:, None], ids))

    def relative_bias(self, places: str) -> str:
        """MPNet adds a learnt number to attention for each distance, in the buckets of T5 (Raffel et al. 2020)."""
        reach = self.config["max_position_embeddings"]
        offsets = np.arange(-reach, reach + 1)  # of a key from its query
        octaves = np.log2(np.maximum(abs(offsets), 1) / EXACT_DISTANCES) / np.log2(FARTHEST / EXACT_DISTANCES)
        far = np.minimum(EXACT_DISTANCES + (octaves * EXACT_DISTANCES).astype(int), BUCKETS // 2 - 1)
        buckets = np.where(abs(offsets) < EXACT_DISTANCES, abs(offsets), far) + (offsets > 0) * BUCKETS // 2
        keys = self.node("Slice", places, [0], [1])
        pairs = self.node("Add", self.node("Sub", keys, self.node("Transpose", keys)), reach)
        by_head = self.node("Gather", self.weight("encoder.relative_attention_bias.weight")[buckets].T, pairs, axis=1)
        return self.node("Unsqueeze", by_head, [0])

    def attention(self, hidden: str, name: str, relative_bias: list[str]) -> str:
        weight, bias = self.linear_weights(*(f"{name}.self.{part}" for part in ("query", "key", "value")))
        parts = self.nodes("Split", [self.products(hidden, weight)], 3, axis=-1, num_outputs=3)
        heads = self.config["num_attention_heads"]
        mixed = self.node("MultiHeadAttention", *parts, bias, *relative_bias, num_heads=heads)
        weight, bias = self.linear_weights(f"{name}.output.dense")
        return self.add_and_norm(self.node("Add", self.products(mixed, weight), bias), hidden, f"{name}.output")

    def feed_forward(self, hidden: str, name: str) -> str:
        weight, bias = self.linear_weights(f"{name}.intermediate.dense")
        wide = self.node("BiasGelu", self.products(hidden, weight), bias)
        weight, bias = self.linear_weights(f"{name}.output.dense")
        change = self.node("Add", self.products(wide, weight, after_gelu=True), bias)
        return self.add_and_norm(change, hidden, f"{name}.output")

    def products(self, rows: str, weight: np.ndarray, after_gelu: bool = False) -> str:
        """In int8, each token has its own scale. The runtime's one scale for a call would let texts affect others."""
        if not self.int8:
            return self.node("MatMul", rows, weight.T)
        if after_gelu:  # which never falls far below zero
            peaks = self.node("Max", self.node("ReduceMax", rows, [-1]), np.float32(GELU_DEPTH))
        else:
            peaks = self.node("ReduceMax", self.node("Abs", rows), [-1])
        step, zero = np.float32(1 / LARGEST_LEVEL), np.uint8(LARGEST_LEVEL + 1)
        inputs = self.node("QuantizeLinear", self.node("Div", rows, peaks), step, zero)
        levels, scales = _quantised(weight, LARGEST_WEIGHT)
        return self.node("Mul", self.node("MatMulIntegerToFloat", inputs, levels.T, step, scales, zero), peaks)

    def linear_weights(self, *names: str) -> list[np.ndarray]:
        """The weight and the bias of the named layers, side by side."""
        return [np.concatenate([self.weight(f"{name}.{part}") for name in names]) for part in ("weight", "bias")]

    def add_and_norm(self, change: str, hidden: str, name: str) -> str:
        gain, bias = (self.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self.config.get("layer_norm_eps", 1e-12)
        return self.node("LayerNormalization", self.node("Add", change, hidden), gain, bias, epsilon=epsilon)

    def weight(self, name: str) -> np.ndarray:
        return self.weights[name].astype(np.float32, copy=False)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.nodes(operator, list(inputs), 1, **attributes)[0]

    def nodes(self, operator: str, inputs: list[Any], count: int, **attributes: Any) -> list[str]:
        """An input is a value's name, "" for one that is left out, or a constant."""
        graph, domain = self.model.graph, "com.microsoft" if operator in _RUNTIMES_OWN else ""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [f"{operator}{len(graph.node)}.{number}" for number in range(count)]
        graph.node.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def constant(self, value: Any) -> str:
        constants = self.model.graph.initializer
        constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(constants)}"))
        return constants[-1].name

    def serialise(self, outputs: dict[str, str]) -> bytes:
        for name, value in outputs.items():
            self.model.graph.node.append(helper.make_node("Identity", [value], [name]))
            self.model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return self.model.SerializeToString()


def _quantised(matrix: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Symmetric, with a scale for each row."""
    scales = np.maximum(abs(matrix).max(1), np.float32(1e-12)) / largest
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
