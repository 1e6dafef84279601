"""Times the local engine and its peers on the same contexts, and checks that it gives the plain loop's tokens.

    python benchmarks/generation.py [EPISODES] [--llama-server PATH] [--peers NAME...] [--cpu-time]

With no log it replays invented tool calls. Each method starts with a cold cache. Loading the model is not timed.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import psutil
import torch
import transformers
from arithmetic import matrix_rate, operations
from llama_server import llama_server
from replays import calling_tools, logged

from watchoa_assets.core.config import GenerationConfig, ModelConfig
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.inference.messages import chat_messages
from watchoa_assets.inference.model_files import locate

SHOPPER, CALLER = "HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-4.0-350m"


class Replay:
    def __init__(self, options):
        self.options = options
        model = options.model or (SHOPPER if options.episodes else CALLER)
        self.folder = locate(ModelConfig(model=model), Path.cwd()).model
        episodes = list(logged(options.episodes, options.count) if options.episodes else calling_tools(options.count))
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder)
        encode = partial(tokenizer.apply_chat_template, add_generation_prompt=True, return_dict=False)
        self.episodes = [
            [encode(chat_messages(each.turns, parsed_arguments=True), each.tools) for each in episode]
            for episode in episodes
        ]
        self.requests, self.prompts = list(chain(*episodes)), list(chain(*self.episodes))

    @cached_property
    def model(self):
        return transformers.AutoModelForCausalLM.from_pretrained(self.folder, dtype=torch.float32)


@contextmanager
def engine(replay):
    config = ModelConfig(model=str(replay.folder), device="cpu")
    with tempfile.TemporaryDirectory() as root, open_local(config, Path(root)) as model:

        def run():
            completions = model.generate(replay.requests, GenerationConfig(max_new_tokens=replay.options.new_tokens))
            tokens = {completion.key: list(completion.tokens) for completion in completions}
            return [tokens[request.key] for request in replay.requests]

        yield run


@contextmanager
def loop(replay):
    generate = partial(replay.model.generate, max_new_tokens=replay.options.new_tokens, do_sample=False)
    yield lambda: [generate(torch.tensor([prompt]))[0, len(prompt) :].tolist() for prompt in replay.prompts]


def llama(replay, kind):
    """A slot for each episode decodes them together. But each slot computes a schema anew, so tool calls get one."""
    options = replay.options
    slots = replay.episodes if options.episodes or options.slot_each else [replay.prompts]
    return llama_server(options.llama_server, replay.folder, kind, slots, options.new_tokens)


METHODS = {
    "engine": ("watchoa", engine),
    "llama-q8": ("llama.cpp's server at 8 bits", partial(llama, kind="Q8_0")),
    "llama-f32": ("llama.cpp's server at float32", partial(llama, kind="F32")),
    "loop": ("`generate`, one context at a time", loop),
}


def processor_seconds():
    return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children())


def timed(key, replay):
    clock = processor_seconds if replay.options.cpu_time else time.perf_counter
    with METHODS[key][1](replay) as run:
        start = clock()
        replies = run()
        return clock() - start, replies


def parsed_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("episodes", type=Path, nargs="?", help="a log of episodes with text actions")
    parser.add_argument("--count", type=int, default=5, help="how many episodes to replay")
    parser.add_argument("--model", help=f"{SHOPPER} for a log, and {CALLER} for tool calls")
    parser.add_argument("--new-tokens", type=int, default=64)
    parser.add_argument("--llama-server", type=Path, help="llama.cpp's server, with llama-quantize beside it")
    parser.add_argument("--slot-each", action="store_true", help="give it a slot for each episode of tool calls too")
    parser.add_argument("--peers", nargs="*", choices=list(METHODS)[1:], help="which to time")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    options = parser.parse_args()
    if options.peers is None:
        options.peers = list(METHODS)[1:] if options.llama_server else ["loop"]
    if {*options.peers} - {"loop"} and not options.llama_server:
        parser.error("timing llama.cpp needs --llama-server")
    return options


def main():
    transformers.logging.disable_progress_bar()
    replay = Replay(options := parsed_options())
    seconds, replies, rate = {}, {}, 0
    for key in ["engine", *options.peers]:
        rate = max(rate, matrix_rate(time.process_time if options.cpu_time else time.perf_counter))
        if key == "engine":  # only a new process has its threads wait in watchoa's way, as torch was loaded first here
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds[key], replies[key] = pool.apply(timed, (key, replay))
        else:
            seconds[key], replies[key] = timed(key, replay)
        print(key, f"{seconds[key]:.1f} s", file=sys.stderr)
    reference = replies[base := "loop" if "loop" in replies else "engine"]
    distinct, needed = operations(replay.model, replay.prompts, reference)
    print(f"{len(reference)} contexts, {sum(map(len, replay.prompts)):,} prompt tokens of which {distinct:,} distinct,")
    print(f"{sum(map(len, reference)):,} new tokens, {torch.get_num_threads()} threads\n")
    print(f"| Method | Seconds | Times watchoa's | New tokens | Replies with the {base}'s tokens |\n{'|---' * 5}|")
    for key, own in replies.items():
        same = sum(reply == expected for reply, expected in zip(own, reference, strict=True))
        times = f"{seconds[key]:.1f} | {seconds[key] / seconds['engine']:.1f}"
        print(f"| {METHODS[key][0]} | {times} | {sum(map(len, own)):,} | {same} of {len(own)} |")
    limit = sum(needed.values()) / rate
    print("\nTFLOP needed:", ", ".join(f"{count / 1e12:.2f} for {part}" for part, count in needed.items()))
    print(f"At {rate / 1e9:.0f} GFLOP/s that is {limit:.1f} s: watchoa reaches {limit / seconds['engine']:.0%} of it")
    return replies["engine"] != reference


if __name__ == "__main__":
    sys.exit(main())
