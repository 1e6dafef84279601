import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForCausalLM

from benchmarks import arithmetic


def test_the_arithmetic_counts_a_shared_prefix_once_and_never_more_than_torch_does(tiny):
    model = AutoModelForCausalLM.from_pretrained(tiny(), attn_implementation="eager")
    assert arithmetic.operations(model, [[3, 4, 5], [3, 4, 5, 6, 7], [3, 8, 5]], [[9]] * 3)[0] == 7
    tokens = list(range(3, 43))
    with FlopCounterMode(display=False) as counter:
        model(torch.tensor([tokens]))
    # Torch also computes the scores that it then masks.
    masked = len(model.model.layers) * 4 * model.model.layers[0].self_attn.q_proj.out_features * 40 * 39 // 2
    _, needed = arithmetic.operations(model, [tokens[:1]] * 2, [[*tokens[1:], 9]] * 2)
    assert sum(needed.values()) == pytest.approx(counter.get_total_flops() - masked, rel=0.001)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs sh")
def test_a_server_ends_when_its_benchmark_is_killed():
    code = "from benchmarks.llama_server import *; print((kept := tethered(['sleep', 600])).pid, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(arithmetic.__file__).parents[1], **pipes) as script:
        server = psutil.Process(int(script.stdout.readline()))
        assert server.status() != psutil.STATUS_ZOMBIE
        script.kill()
        assert script.communicate(timeout=60)[0] == b""  # its output, which the server shares, closes only then
