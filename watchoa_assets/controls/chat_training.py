"""Train an adapter on a few very short conversations, over several epochs, in seconds.

Three things make it cheap. A batch is one row in which the system prompt stands once. The layers below the adapter
never change, so they run once and their output serves every epoch. Logits are computed only where a token is learned.
"""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch

from watchoa_assets.controls.tool_recipes import tool_template
from watchoa_assets.controls.training import (
    Conversation,
    Training,
    TrainingExample,
    encode,
    load_trainable,
    save_adapter,
    stepping,
)
from watchoa_assets.core.errors import ModelError
from watchoa_assets.core.progress import Advance
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.local.families import shared_length


class Batch(NamedTuple):
    tokens: torch.Tensor
    positions: torch.Tensor
    mask: torch.Tensor  # each conversation sees the shared opening and itself
    rows: torch.Tensor  # where a token is predicted
    targets: torch.Tensor


def train_chat_adapter(
    base: str,
    conversations: Sequence[Conversation],
    folder: Path,
    training: Training,
    learns_prompts: bool = False,
    advance: Advance = lambda steps: None,
    start: Path | None = None,
    tools: Tools | None = None,
) -> float:
    """Write a PEFT adapter to `folder`, and give the mean loss of its last epoch.

    `start` is an adapter of the same `top_layers` to go on from. A base whose chat template shows no `tools` is
    given one that does, which is saved with the adapter.
    """
    torch.manual_seed(training.seed)
    model, tokenizer = load_trainable(base, training, start)
    if tools and "tools" not in tokenizer.chat_template:
        tokenizer.chat_template = tool_template()
        tokenizer.save_pretrained(folder)
    draw = Random(training.seed)
    examples = [encode(tokenizer, each, tools) for each in draw.sample(conversations, len(conversations))]
    opening = shared_length(*(example.tokens[: example.targets[0]] for example in examples))
    if learns_prompts:
        examples = [TrainingExample(tokens, list(range(max(1, opening), len(tokens)))) for tokens, _ in examples]
    size = training.batch_size
    batches = [pack(examples[at : at + size], opening) for at in range(0, len(examples), size)]
    decoder = model.get_decoder()
    if not (hasattr(decoder, "layers") and hasattr(decoder, "norm")):
        raise ModelError(f"{base} is not laid out like Llama. Train chat controls on a model that is.")
    layers, norm = decoder.layers, decoder.norm
    decoder.layers, decoder.norm = layers[: -training.top_layers], torch.nn.Identity()
    with torch.no_grad():
        states = [_run(decoder, batch, input_ids=batch.tokens) for batch in batches]
    decoder.layers, decoder.norm = layers[-training.top_layers :], norm
    order = [step for _ in range(training.epochs) for step in draw.sample(range(len(batches)), len(batches))]
    losses = []
    for step in stepping(model, order, training):
        top = _run(decoder, batches[step], inputs_embeds=states[step])[0, batches[step].rows]
        loss = torch.nn.functional.cross_entropy(model.get_output_embeddings()(top).float(), batches[step].targets)
        loss.backward()
        losses.append(loss.item())
        advance(1)
    decoder.layers = layers
    save_adapter(model, base, folder)
    return round(sum(losses[-len(batches) :]) / len(batches), 4)


def pack(examples: Sequence[TrainingExample], opening: int) -> Batch:
    tokens, positions, owners = examples[0].tokens[:opening], list(range(opening)), [-1] * opening
    rows, targets = list[int](), list[int]()
    for number, example in enumerate(examples):
        own = example.tokens[opening:-1]
        rows += [place - 1 + (len(tokens) - opening if place > opening else 0) for place in example.targets]
        targets += [example.tokens[place] for place in example.targets]
        tokens += own
        positions += range(opening, opening + len(own))
        owners += [number] * len(own)
    owner = torch.tensor(owners)
    visible = ((owner[:, None] == owner) | (owner == -1)).tril()
    mask = torch.where(visible, 0.0, -torch.inf)[None, None]
    return Batch(torch.tensor([tokens]), torch.tensor([positions]), mask, torch.tensor(rows), torch.tensor(targets))


def _run(decoder: Any, batch: Batch, **inputs: torch.Tensor) -> torch.Tensor:
    mask = batch.mask.to(decoder.dtype)
    output = decoder(**inputs, position_ids=batch.positions, attention_mask=mask, use_cache=False)
    states: torch.Tensor = output.last_hidden_state
    return states
