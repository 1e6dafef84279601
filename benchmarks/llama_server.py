"""llama.cpp's server as a peer in generation.py: its default cache and prompt caching."""

import json
import os
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import Request, urlopen

import torch
import transformers

# The server's process group ends when its input closes, as it does however this script ends.
_WHILE_INPUT_IS_OPEN = ["sh", "-c", 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@"', "sh"]


def convert(folder, target):
    """Write a Llama or dense Granite 4 checkpoint as GGUF. Builds of llama.cpp come without its converter."""
    import gguf

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    config, vocabulary = model.config, json.loads((folder / "tokenizer.json").read_bytes())["model"]
    writer = gguf.GGUFWriter(target, {"llama": "llama", "granitemoehybrid": "granite"}[config.model_type])
    if writer.arch == "granite":
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary["vocab"], key=vocabulary["vocab"].get))
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in vocabulary["merges"]])
    writer.add_eos_token_id(config.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in _llama_weights(model):
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _llama_weights(model):
    half_head = model.config.hidden_size // model.config.num_attention_heads // 2
    for name, weight in model.named_parameters():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, where transformers rotates halves
            yield name, weight.unflatten(0, (-1, 2, half_head)).transpose(1, 2).reshape(weight.shape)
        elif "input_linear" in name:
            for part, half in zip(("gate", "up"), weight.chunk(2), strict=True):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weight


@contextmanager
def llama_server(program, folder, kind, slots, new_tokens):
    """Yields a function that asks all slots at once, each its prompts in order. `kind` is llama-quantize's."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    room = max(len(prompt) for prompts in slots for prompt in prompts) + new_tokens + 256

    def ask(slot):
        for prompt in slots[slot]:
            body = {"prompt": prompt, "n_predict": new_tokens, "temperature": 0, "id_slot": slot, "return_tokens": True}
            request = Request(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode())
            with urlopen(request) as response:
                yield json.load(response)["tokens"]

    def run():
        with ThreadPoolExecutor(len(slots)) as pool:
            return [reply for replies in pool.map(list, map(ask, range(len(slots)))) for reply in replies]

    with tempfile.TemporaryDirectory() as scratch:
        whole, model, log = (Path(scratch, name) for name in ("whole.gguf", "model.gguf", "log"))
        convert(folder, whole)
        subprocess.run([program.with_name("llama-quantize"), whole, model, kind], check=True, capture_output=True)
        command = [program, "-m", model, "--host", "127.0.0.1", "--port", port, "-t", torch.get_num_threads()]
        command += ["-np", len(slots), "-c", room * len(slots), "--offline"]
        with log.open("w") as output, tethered(command, output) as server:
            while not _is_up(port):
                if server.poll() is not None:
                    raise SystemExit(f"{program} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.2)
            yield run


def tethered(command, output=None):
    """A process that ends with its `with` block, or with this script, even if that is killed."""
    command = [*_WHILE_INPUT_IS_OPEN, *map(str, command)]
    # Importing watchoa sets how threads wait, which would slow another program's.
    plain = {name: value for name, value in os.environ.items() if name not in ("GOMP_SPINCOUNT", "KMP_BLOCKTIME")}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=plain, start_new_session=True
    )


def _is_up(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False
