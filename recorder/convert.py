"""Convert SmolLM2 to the GGUF file that llama-server loads: `python -m recorder.convert`."""

import argparse
import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the weights' bfloat16, so torch is not needed)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

FILES = ["config.json", "tokenizer.json", "model.safetensors"]


def add_tokenizer(writer: gguf.GGUFWriter, path: Path) -> None:
    tokenizer = json.loads(path.read_text(encoding="utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)


def convert(repository: str, target: Path) -> None:
    """Download `repository` and write it to `target`, quantised to Q8_0."""
    source = Path(snapshot_download(repository, allow_patterns=FILES))
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")  # an interrupted conversion must not look finished

    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_name(repository)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    add_tokenizer(writer, source / "tokenizer.json")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    q8 = gguf.GGMLQuantizationType.Q8_0
    for name, stored in load_file(source / "model.safetensors").items():
        weights = stored.astype(np.float32)
        if count := heads.get(name.split(".")[-2]):
            # Hugging Face keeps each head's rotary pairs in two halves; llama.cpp interleaves them.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        renamed = f"{names.get_name(name.removesuffix('.weight'))}.weight"
        if weights.ndim == 1:
            writer.add_tensor(renamed, weights)
        else:
            writer.add_tensor(renamed, gguf.quantize(weights, q8), raw_dtype=q8)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    # The server does not report these, so they travel beside the file for `--about`.
    model = {"name": repository, "revision": source.name, "quantisation": q8.name}
    target.with_suffix(".json").write_text(json.dumps(model), encoding="utf-8")
    partial.replace(target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m recorder.convert", description=__doc__)
    parser.add_argument("repository", help="such as HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("target", type=Path, help="the .gguf file to write")
    arguments = parser.parse_args()
    convert(arguments.repository, arguments.target)
