"""Train a LoRA adapter on the assistant's turns of chat conversations, cheaply enough for one CPU core."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.core.progress import Advance
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.messages import chat_messages
from watchoa_assets.inference.model_files import locate

Conversation = Sequence[Turn]
Count = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
FolderName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]*\Z")]

T = TypeVar("T")
WARM_UP_SHARE = 0.05


class Training(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seed: int = 0
    rank: Count = 4
    top_layers: Count = 14  # gradients stop below these, which saves a quarter of the work
    learning_rate: float = 2e-3
    batch_size: Count = 2
    epochs: Count = 1
    bfloat16: bool = False  # for the frozen weights, on a processor that multiplies those natively


class Fit(msgspec.Struct, frozen=True):
    """Measured over the last fifth of training, on each conversation just before it was learned from."""

    loss: float
    exact: float  # the share of conversations in which every reply token was the model's first choice


class TrainingExample(NamedTuple):
    tokens: list[int]
    targets: list[int]  # positions of the tokens to learn


def train_adapter(
    base: str,
    conversations: Sequence[Conversation],
    folder: Path,
    training: Training,
    start: Path | None = None,
    advance: Advance = lambda steps: None,
    tools: Tools | None = None,
) -> Fit:
    """Write a PEFT adapter to `folder`. With `start`, go on from that adapter, keeping its rank and layers."""
    import torch

    torch.manual_seed(training.seed)
    model, tokenizer = load_trainable(base, training, start)
    examples = [encode(tokenizer, conversation, tools) for conversation in conversations]
    draw = Random(training.seed)
    order = [example for _ in range(training.epochs) for example in draw.sample(examples, len(examples))]
    fits = _optimize(model, order, training, advance)
    save_adapter(model, base, folder)
    last = fits[-math.ceil(len(fits) / 5) :]
    return Fit(
        round(sum(fit.loss for fit in last) / len(last), 4), round(sum(fit.exact for fit in last) / len(last), 3)
    )


def encode(tokenizer: Any, conversation: Conversation, tools: Tools | None = None) -> TrainingExample:
    """A conversation's tokens, and which of them the assistant wrote, its end-of-turn mark included."""
    messages = chat_messages(conversation, parsed_arguments=True)
    written = partial(tokenizer.apply_chat_template, tools=tools, tokenize=False)
    text = written(messages)
    spans = []
    for place in (place for place, each in enumerate(messages) if each["role"] == "assistant"):
        prompt = written(messages[:place], add_generation_prompt=True)
        answered = written(messages[: place + 1]).rstrip()
        if not (text.startswith(answered) and answered.startswith(prompt)):
            raise ModelError(
                f"the chat template of {tokenizer.name_or_path} rewrites earlier turns, so its replies cannot be "
                "learned in one pass. Train controls on a model whose template only appends."
            )
        spans.append(range(len(prompt), len(answered)))
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    targets = [place for place, (_, end) in enumerate(encoded.offset_mapping) if any(end - 1 in span for span in spans)]
    if not targets:
        raise ValueError("a training conversation needs an assistant's turn")
    return TrainingExample(encoded.input_ids[: targets[-1] + 1], targets)


def load_trainable(base: str, training: Training, start: Path | None) -> tuple[Any, Any]:
    import torch
    from peft import LoraConfig, PeftModel, get_peft_model
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from watchoa_assets.inference.local.loading import explained

    files = locate(ModelConfig(model=base), Path.cwd())
    halved = training.bfloat16 and torch.cpu._is_avx512_bf16_supported()
    with explained(f"The model {base} cannot be loaded"):
        tokenizer = AutoTokenizer.from_pretrained(files.tokenizer)
        model = AutoModelForCausalLM.from_pretrained(files.model, dtype=torch.bfloat16 if halved else torch.float32)
    if not tokenizer.chat_template:
        raise ModelError(f"{base} has no chat template. Train controls on a chat model.")
    if start is not None:
        return PeftModel.from_pretrained(model, str(start), is_trainable=True), tokenizer
    depth = model.config.num_hidden_layers
    linear = {
        name.rpartition(".")[2] for name, part in model.base_model.named_modules() if type(part) is torch.nn.Linear
    }
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=training.rank,
        lora_alpha=4 * training.rank,
        target_modules=sorted(linear),
        layers_to_transform=list(range(max(0, depth - training.top_layers), depth)),
    )
    return get_peft_model(model, config), tokenizer


def _optimize(model: Any, examples: Sequence[TrainingExample], training: Training, advance: Advance) -> list[Fit]:
    import torch

    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").train()
    batches = [examples[at : at + training.batch_size] for at in range(0, len(examples), training.batch_size)]
    fits = []
    for batch in stepping(model, batches, training):
        # One conversation a pass: on a CPU, padding costs more than batching saves.
        fits += [backward(model, example, sum(len(each.targets) for each in batch)) for example in batch]
        advance(len(batch))
    return fits


def stepping(model: Any, batches: Sequence[T], training: Training) -> Iterator[T]:
    """Yields each batch for its gradients, and then updates the weights."""
    import torch
    from transformers import get_linear_schedule_with_warmup

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, training.learning_rate, betas=(0.9, 0.98), weight_decay=0.0, foreach=True)
    schedule = get_linear_schedule_with_warmup(optimizer, int(len(batches) * WARM_UP_SHARE), len(batches))
    for batch in batches:
        yield batch
        torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def backward(model: Any, example: TrainingExample, batch_targets: int) -> Fit:
    import torch

    tokens, targets = (
        torch.tensor(example.tokens, device=model.device),
        torch.tensor(example.targets, device=model.device),
    )
    logits = model(input_ids=tokens[None, :-1], logits_to_keep=targets - 1, use_cache=False).logits[0]
    loss = torch.nn.functional.cross_entropy(logits.float(), tokens[targets], reduction="sum")
    (loss / batch_targets).backward()
    return Fit(loss.item() / len(targets), float(torch.equal(logits.argmax(-1), tokens[targets])))


def save_adapter(model: Any, base: str, folder: Path) -> None:
    """Half precision, and a sorted configuration, so that the same training writes the same small files."""
    from peft import get_peft_model_state_dict
    from safetensors.torch import save

    weights = {name: weight.half().cpu() for name, weight in get_peft_model_state_dict(model).items()}
    config = model.active_peft_config.to_dict() | {"base_model_name_or_path": base, "inference_mode": True}
    given = {key: value for key, value in config.items() if value not in (None, {})}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "adapter_model.safetensors").write_bytes(save(weights, {"format": "pt"}))
    (folder / "adapter_config.json").write_text(json.dumps(given, indent=2, sort_keys=True, default=sorted) + "\n")
