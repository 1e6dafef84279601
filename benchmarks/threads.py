"""Times a few rollouts under several ways for torch's threads to wait, each in a process of its own."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import GenerationConfig, ModelConfig
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.in_process import open_local

WAYS = {
    "watchoa's default": {},
    "torch's default": {"GOMP_SPINCOUNT": "300000", "KMP_BLOCKTIME": "200"},
    "no spinning": {"OMP_WAIT_POLICY": "PASSIVE"},
    "one thread": {"OMP_NUM_THREADS": "1"},
}
WORDS = ["red", "wool", "socks", "lamp", "sneakers", "$19.99", "size", "[SEP]", "large", "desk"]


def roll_out(model, episodes=4, steps=3):
    draw, settings = random.Random(0), GenerationConfig(max_new_tokens=12)
    talks = {str(number): (Turn("system", "Shop for the user."),) for number in range(episodes)}
    with tempfile.TemporaryDirectory() as root, open_local(ModelConfig(model=model), Path(root)) as backend:
        start, processor = time.perf_counter(), time.process_time()
        for _ in range(steps):
            talks = {key: (*turns, Turn("user", " ".join(draw.choices(WORDS, k=25)))) for key, turns in talks.items()}
            for reply in backend.generate([Request(key, turns) for key, turns in talks.items()], settings):
                talks[reply.key] += (Turn("assistant", reply.text),)
        print(f"{time.perf_counter() - start:.1f} | {time.process_time() - processor:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--busy", type=int, default=0, help="how many busy processes to run beside them")
    parser.add_argument("--once", action="store_true", help="time only this process, with its own environment")
    options = parser.parse_args()
    if options.once:
        return roll_out(options.model)
    plain = {
        name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "GOMP_", "KMP_", "MKL_"))
    }
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(options.busy)]
    try:
        print("| Threads | Seconds | Processor seconds |\n|---|---|---|")
        for name, settings in WAYS.items():
            command = [sys.executable, __file__, "--once", "--model", options.model]
            print(f"| {name} | {subprocess.check_output(command, env=plain | settings, text=True).strip()} |")
    finally:
        for process in busy:
            process.kill()
    return None


if __name__ == "__main__":
    main()
