"""`python -m bot.features.media.convert_whisper REPOSITORY FOLDER`: Whisper's published weights, as 8-bit CTranslate2.

CTranslate2's own converter needs torch. This fills in the same specification with NumPy.
"""

import asyncio
import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from filelock import FileLock
from numpy.typing import NDArray
from safetensors.numpy import load_file

from memory.encoder.hub import download

_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
_SECONDS_A_TIMESTAMP = 0.02


class WhisperWeights:
    def __init__(self, path: Path) -> None:
        self._tensors = load_file(path)

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self._tensors[f"model.{name}"].astype(np.float32)

    def linear(self, spec: Any, *names: str) -> None:
        """Joins the named linear layers into one. The attention keys' layer has no bias, so it gets zeros."""
        weights = [self[f"{name}.weight"] for name in names]
        biases = [
            np.zeros(len(w), np.float32) if n.endswith("k_proj") else self[f"{n}.bias"]
            for n, w in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def attention(self, spec: Any, name: str, *groups: tuple[str, ...]) -> None:
        for linear, group in zip(spec.linear, (*groups, ("out",)), strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in group))
        self.norm(spec.layer_norm, f"{name}_layer_norm")

    def stack(self, spec: Any, side: str) -> None:
        spec.position_encodings.encodings = self[f"{side}.embed_positions.weight"]
        self.norm(spec.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(spec.layer):
            name = f"{side}.layers.{number}"
            self.attention(layer.self_attention, f"{name}.self_attn", ("q", "k", "v"))
            if side == "decoder":
                self.attention(layer.attention, f"{name}.encoder_attn", ("q",), ("k", "v"))
            self.linear(layer.ffn.linear_0, f"{name}.fc1")
            self.linear(layer.ffn.linear_1, f"{name}.fc2")
            self.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")


def convert(files: list[Path], folder: Path) -> None:
    config, generation, tokenizer = (json.loads(file.read_bytes()) for file in files[:3])
    weights = WhisperWeights(files[3])
    spec = WhisperSpec(
        *(config[f"{side}_{count}"] for side in ("encoder", "decoder") for count in ("layers", "attention_heads"))
    )
    weights.linear(spec.encoder.conv1, "encoder.conv1")
    weights.linear(spec.encoder.conv2, "encoder.conv2")
    weights.stack(spec.encoder, "encoder")
    weights.stack(spec.decoder, "decoder")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    timestamps = (f"<|{step * _SECONDS_A_TIMESTAMP:.2f}|>" for step in range(config["vocab_size"] - len(ids)))
    spec.register_vocabulary([*sorted(ids, key=ids.__getitem__), *timestamps])
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))


def main(repository: str, folder: Path) -> None:
    fetched, draft = (folder.with_name(f"{folder.name}.{stage}") for stage in ("download", "draft"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            convert([asyncio.run(download(repository, name, fetched)) for name in _FILES], draft)
            draft.rename(folder)
            shutil.rmtree(fetched, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
