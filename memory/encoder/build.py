"""Turns a BERT-family checkpoint into a small int8 ONNX graph, so that running it needs no PyTorch.

It runs once for each model, in a process of its own that prints its download progress:

    python -m memory.encoder.build MODEL FOLDER

The word table is most of such a model and few of its rows are ever read, so it stays outside the graph, in a
file that is read a row at a time.
"""

import asyncio
import json
import shutil
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from filelock import FileLock
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from memory.encoder.hub import download

Weights = Mapping[str, NDArray[Any]]


class _Graph:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        hidden = self._node(
            "LayerNormalization", "embedded", *self._norm("embeddings.LayerNorm"), domain="", epsilon=self._epsilon
        )
        for number in range(self._config["num_hidden_layers"]):
            hidden = self._layer(hidden, f"encoder.layer.{number}")
        shape = ["batch", "tokens", self._config["hidden_size"]]
        inputs = [
            helper.make_tensor_value_info("embedded", TensorProto.FLOAT, shape),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, ["batch"]),
        ]
        output = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, shape)
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    @property
    def _epsilon(self) -> float:
        return float(self._config["layer_norm_eps"])

    def _layer(self, hidden: str, name: str) -> str:
        parts = [self._linear(hidden, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self._node(
            "MultiHeadAttention", *parts, "", "lengths", num_heads=self._config["num_attention_heads"]
        )
        hidden = self._residual(attended, hidden, f"{name}.attention.output")
        expanded = self._node("Gelu", self._linear(hidden, f"{name}.intermediate.dense"))
        return self._residual(expanded, hidden, f"{name}.output")

    def _residual(self, value: str, skipped: str, name: str) -> str:
        projected = self._linear(value, f"{name}.dense")
        norm = self._norm(f"{name}.LayerNorm")
        return self._node("SkipLayerNormalization", projected, skipped, *norm, epsilon=self._epsilon)

    def _linear(self, value: str, name: str) -> str:
        weight = self._weights[f"{name}.weight"].T
        # The weights get seven bits, because processors without VNNI overflow when they add two full products.
        scale = np.abs(weight).max(axis=0).clip(1e-8) / 63
        quantised = self._constant(np.round(weight / scale).astype(np.int8))
        bias = self._constant(self._weights[f"{name}.bias"])
        return self._node("DynamicQuantizeMatMul", value, quantised, self._constant(scale), "", bias)

    def _norm(self, name: str) -> list[str]:
        return [self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"c{len(self._constants)}"))
        return self._constants[-1].name

    def _node(self, operator: str, *inputs: str, domain: str = "com.microsoft", **attributes: Any) -> str:
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output


def _tables(weights: Weights, config: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    unused_positions = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    positions = weights["embeddings.position_embeddings.weight"][unused_positions:]
    head = {name.removeprefix("classifier."): value for name, value in weights.items() if "classifier." in name}
    return {"positions": positions + weights["embeddings.token_type_embeddings.weight"][0], **head}


def build(model: str, folder: Path) -> None:
    work = folder.with_name(f"{folder.name}.work")
    built = work / "built"
    built.mkdir(parents=True, exist_ok=True)

    def get(name: str) -> Path:
        return asyncio.run(download(model, name, work, partial(print, flush=True)))

    config = json.loads(get("config.json").read_text())
    vocabulary = "tokenizer.json" if config["model_type"] == "roberta" else "sentencepiece.bpe.model"
    shutil.copyfile(get(vocabulary), built / vocabulary)
    weights = {
        name.removeprefix("roberta.").removeprefix("bert."): value.astype(np.float32, copy=False)
        for name, value in load_file(get("model.safetensors")).items()
    }
    np.save(built / "words.npy", weights["embeddings.word_embeddings.weight"].astype(np.float16))
    np.savez(built / "tables.npz", allow_pickle=False, **_tables(weights, config))
    onnx.save(_Graph(weights, config).model(), built / "graph.onnx")
    built.rename(folder)
    shutil.rmtree(work)


def main(model: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not folder.exists():
            build(model, folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
