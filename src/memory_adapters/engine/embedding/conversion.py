"""Writes a BERT or ModernBERT model's safetensors weights as an int8 ONNX graph.

The `onnx` package would be the largest of our dependencies, so the few messages of onnx.proto
that a graph needs are encoded here. The same weights give the same graph on every machine.
"""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.errors import InvalidInput

VERSION = 1
"""Part of a converted model's identity. Raise it with any change that alters the vectors."""
MAX_TOKENS = 2048
"""No model reads more, since attention costs the square of the length."""

_ONNX_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_STORED_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields: tuple[int, int | float | str | bytes]) -> bytes:
    """A protocol buffer, from pairs of a field's number and its value."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value % 2**64)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _int8(rows: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row as whole numbers, and the scales that turn them back."""
    scales = np.maximum(rows.max(axis=1), -rows.min(axis=1)).clip(1e-12)[:, None] / 127
    rows /= scales
    return np.rint(rows, out=rows).astype(np.int8), scales


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, config: dict[str, Any], weights: Path) -> None:
        self.config = config
        self._file = np.memmap(weights, np.uint8, "r")
        self._start = 8 + int.from_bytes(self._file[:8].tobytes(), "little")
        self._header = json.loads(self._file[8 : self._start].tobytes())
        self._fields: list[tuple[int, bytes]] = []

    def weight(self, name: str) -> NDArray[np.float32]:
        entry = self._header[name]
        data = self._file[self._start :][slice(*entry["data_offsets"])]
        numbers = np.asarray(data).view(_STORED_TYPES[entry["dtype"]]).reshape(entry["shape"])
        if entry["dtype"] == "BF16":  # The upper half of a float32.
            return np.left_shift(numbers, 16, dtype=np.uint32).view(np.float32)
        return numbers.astype(np.float32)

    def bias(self, layer: str) -> list[NDArray[np.float32]]:
        return [self.weight(f"{layer}.bias")] if f"{layer}.bias" in self._header else []

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), str(len(self._fields))
        shape, kind = [(1, size) for size in array.shape], _ONNX_TYPES[array.dtype.name]
        self._fields.append((5, _message(*shape, (2, kind), (8, name), (9, array.tobytes()))))
        return name

    def op(self, operator: str, *inputs: Any, **attributes: int | float) -> str:
        """An input is an earlier result, "" for one left out, or a constant."""
        names = [(1, each if isinstance(each, str) else self.constant(each)) for each in inputs]
        result, (domain, _, kind) = str(len(self._fields)), operator.rpartition(".")
        settings = [
            (5, _message((1, key), *[(3, v), (20, 2)] if isinstance(v, int) else [(2, v), (20, 1)]))
            for key, v in attributes.items()
        ]
        self._fields.append((1, _message(*names, (2, result), (4, kind), *settings, (7, domain))))
        return result

    def look_up(self, layer: str, ids: str) -> str:
        table, scales = _int8(self.weight(f"{layer}.weight"))
        rows = self.op("Cast", self.op("Gather", table, ids), to=_ONNX_TYPES["float32"])
        return self.op("Mul", rows, self.op("Gather", scales, ids))

    def linear(self, x: str, *layers: str, parts: int = 1) -> list[str]:
        """Each token is scaled by itself, as one scale for a whole text loses much to outliers."""
        peaks = self.op("ReduceMax", self.op("Abs", x), [-1])
        x, results = self.op("Div", x, peaks), []
        for layer in layers:
            for matrix in np.split(self.weight(f"{layer}.weight"), parts):
                rows, scales = _int8(matrix)
                zeros = np.zeros(len(rows), np.int8)
                y = self.op("com.microsoft.DynamicQuantizeMatMul", x, rows.T, scales[:, 0], zeros)
                y = self.op("Mul", y, peaks)
                results.append(self.op("Add", y, *bias) if (bias := self.bias(layer)) else y)
        return results

    def norm(self, layer: str, x: str) -> str:
        epsilon = self.config.get("norm_eps") or self.config["layer_norm_eps"]
        scale = self.weight(f"{layer}.weight")
        return self.op("LayerNormalization", x, scale, *self.bias(layer), epsilon=epsilon)

    def activate(self, kind: str, x: str) -> str:
        if kind == "silu":
            return self.op("Mul", x, self.op("Sigmoid", x))
        return self.op({"gelu": "com.microsoft.Gelu"}[kind], x)

    def attend(self, query: str, key: str, value: str, mask: str = "") -> str:
        inputs, heads = (query, key, value, "", "", mask), self.config["num_attention_heads"]
        return self.op("com.microsoft.MultiHeadAttention", *inputs, num_heads=heads)

    def model(self, result: str) -> bytes:
        ids = _message((1, _message((1, _ONNX_TYPES["int64"]))))
        inputs = [(11, _message((1, name), (2, ids))) for name in ("input_ids", "position_ids")]
        graph = _message(*self._fields, (2, "encoder"), *inputs, (12, _message((1, result))))
        opsets = _message((2, 18)), _message((1, "com.microsoft"), (2, 1))
        return _message((1, 8), (7, graph), *[(8, opset) for opset in opsets])


def _bert(g: _Graph) -> str:
    if g.config.get("position_embedding_type", "absolute") != "absolute":
        raise KeyError(g.config["position_embedding_type"])
    x = g.look_up("embeddings.word_embeddings", "input_ids")
    x = g.op("Add", x, g.look_up("embeddings.position_embeddings", "position_ids"))
    x = g.op("Add", x, g.weight("embeddings.token_type_embeddings.weight")[0])
    x = g.norm("embeddings.LayerNorm", x)
    for number in range(g.config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        parts = g.linear(x, *[f"{layer}.attention.self.{n}" for n in ("query", "key", "value")])
        [y] = g.linear(g.attend(*parts), f"{layer}.attention.output.dense")
        x = g.norm(f"{layer}.attention.output.LayerNorm", g.op("Add", x, y))
        y = g.activate(g.config["hidden_act"], *g.linear(x, f"{layer}.intermediate.dense"))
        [y] = g.linear(y, f"{layer}.output.dense")
        x = g.norm(f"{layer}.output.LayerNorm", g.op("Add", x, y))
    return x


def _modernbert(g: _Graph) -> str:
    config = g.config
    head = config["hidden_size"] // config["num_attention_heads"]
    column = g.op("Unsqueeze", "position_ids", [1, 3])
    distance = g.op("Abs", g.op("Sub", column, "position_ids"))
    is_far = g.op("Greater", distance, config["local_attention"] // 2)
    masks = {"global": "", "local": g.op("Where", is_far, np.float32(-1e9), np.float32(0))}
    rotations = {}
    for reach in masks:
        rates = config[f"{reach}_rope_theta"] ** -(np.arange(0, head, 2) / head)
        angles = np.outer(np.arange(MAX_TOKENS), rates)
        rotations[reach] = [g.constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]
    x = g.norm("embeddings.norm", g.look_up("embeddings.tok_embeddings", "input_ids"))
    for number in range(config["num_hidden_layers"]):
        layer = f"layers.{number}"
        reach = "local" if number % config["global_attn_every_n_layers"] else "global"
        y = g.norm(f"{layer}.attn_norm", x) if number else x
        query, key, value = g.linear(y, f"{layer}.attn.Wqkv", parts=3)
        query, key = [
            g.op("com.microsoft.RotaryEmbedding", each, "position_ids", *rotations[reach])
            for each in (query, key)
        ]
        y = g.attend(query, key, value, masks[reach])
        x = g.op("Add", x, *g.linear(y, f"{layer}.attn.Wo"))
        y, gate = g.linear(g.norm(f"{layer}.mlp_norm", x), f"{layer}.mlp.Wi", parts=2)
        y = g.op("Mul", g.activate(config["hidden_activation"], y), gate)
        x = g.op("Add", x, *g.linear(y, f"{layer}.mlp.Wo"))
    return g.norm("final_norm", x)


ARCHITECTURES = {"bert": _bert, "modernbert": _modernbert}


def convert(config: dict[str, Any], weights: Path) -> bytes:
    """A graph from one text's `input_ids` and `position_ids` to a vector for each token."""
    graph = _Graph(config, weights)
    try:
        return graph.model(ARCHITECTURES[config["model_type"]](graph))
    except KeyError as error:
        raise InvalidInput(
            "The model has no ONNX file, and only plain BERT and ModernBERT weights can be "
            f"converted ({error} is unknown or missing). Pass a SentenceTransformer instead."
        ) from error
