"""Puts the starter into KITH_CACHE from its published weights, where a mirror of the hub lacks the ready GGUF file.

    python -m scripts.convert_starter

Ollama cannot import SmolLM3's weights, so this first writes them as GGUF. It needs the `gguf` package.
The tests use it for a tiny SmolLM2, which has the same layout.
"""

import asyncio
import json
import shutil
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from filelock import AsyncFileLock
from gguf.utility import SafetensorsLocal

from bot.infra.embedded.ollama import private_ollama
from bot.infra.embedded.starter import download_safetensors, is_prepared, served_name
from bot.infra.settings import load_settings

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
_SPLITTERS = {"Digits": "smollm", "Split": "llama-bpe"}  # llama.cpp's name for each first step of a tokenizer
_TYPES = {"BF16": gguf.GGMLQuantizationType.BF16, "F16": gguf.GGMLQuantizationType.F16}


async def prepare_starter(model: str, cache: Path) -> None:
    async with private_ollama(cache) as ollama, AsyncFileLock(ollama.folder / "prepare.lock"):
        if is_prepared(model, cache):
            return
        downloads = ollama.folder / f"{served_name(model)}.download"
        downloads.mkdir(exist_ok=True)
        converted = downloads / "whole.gguf"
        await asyncio.to_thread(convert, await download_safetensors(model, downloads), converted)
        await ollama.add_model(served_name(model), converted, quantize=True)
        await asyncio.to_thread(shutil.rmtree, downloads)


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    _describe(writer, config)
    _add_tokenizer(writer, config, json.loads((folder / "tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for file in sorted(folder.glob("*.safetensors")):
        with SafetensorsLocal(file) as tensors:
            for name, tensor in tensors.items():
                _add_tensor(writer, config, names.get_name(name, try_suffixes=(".weight",)) or name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (
            added["content"],
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED,
        )
    listed = [tokens.get(id, (f"[PAD{id}]", gguf.TokenType.UNUSED)) for id in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_SPLITTERS[tokenizer["pre_tokenizer"]["pretokenizers"][0]["type"]])
    writer.add_token_list([text for text, _ in listed])
    writer.add_token_types([kind for _, kind in listed])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_tensor(writer: gguf.GGUFWriter, config: dict[str, Any], name: str, tensor: Any) -> None:
    kind, rows = _TYPES[tensor.dtype], tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    if rows.ndim == 1:
        return writer.add_tensor(name, gguf.dequantize(np.array(rows), kind))
    # The publisher keeps the two halves of each head's rotation apart, and llama.cpp interleaves them.
    if heads := {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}.get(
        name.split(".")[-2]
    ):
        rows = rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
    return writer.add_tensor(name, rows, raw_dtype=kind)


if __name__ == "__main__":
    settings = load_settings()
    print(f"Fetching and compressing {settings.starter_model}. This takes some minutes.")
    asyncio.run(prepare_starter(settings.starter_model, settings.cache))
    print("The starter is ready.")
