"""The least time that a replay can take in float32: the arithmetic that it needs, at the machine's matrix rate."""

import time
import timeit
from itertools import accumulate

import torch


def matrix_rate(clock=time.perf_counter):
    """Operations a second, in the fastest of many float32 products of square matrices."""
    squares = [torch.rand(size, size) for size in (512, 1024, 2048)]
    return max(
        2 * len(each) ** 3 / min(timeit.repeat(lambda each=each: each @ each, timer=clock, repeat=20, number=1))
        for each in squares
    )


def operations(model, prompts, replies):
    """How many distinct prompt tokens there are, and the operations that each part of the work needs.

    In one layer, the token at position p costs 2 W for the layer's W matrix weights, and 4 Q p to attend, where Q is
    the width of all queries. A token that follows the same tokens in several contexts counts once. Only one whose
    logits are wanted runs the last layer, and the head at 2 a weight. Norms, softmax and activations count as free,
    as do the last layer's other keys and values, so the limit errs against the engine.
    """
    layers = model.get_decoder().layers
    weights = 2 * sum(each.numel() for each in layers[0].parameters() if each.ndim == 2)
    attention = 4 * layers[0].self_attn.q_proj.out_features
    tree = {}

    def places(tokens):
        """Each token's node in the tree of all prefixes, and its position."""
        nodes = accumulate(tokens, lambda node, token: tree.setdefault((node, token), len(tree)), initial=-1)
        return [(node, position) for position, node in enumerate(nodes) if position]

    decoded = {
        place
        for prompt, reply in zip(prompts, replies, strict=True)
        for place in places(prompt + reply[:-1])[len(prompt) - 1 :]
    }
    distinct = {place for prompt in prompts for place in places(prompt)}
    read, head = distinct - decoded, 2 * model.get_output_embeddings().weight.numel()
    return len(distinct), {
        "the prompts' weights": (len(layers) - 1) * weights * len(read),
        "their attention": (len(layers) - 1) * attention * sum(position for _, position in read),
        "decoding": sum(len(layers) * (weights + attention * position) + head for _, position in decoded),
    }
