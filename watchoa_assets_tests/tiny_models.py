"""Tiny random checkpoints, saved as real ones are. They talk nonsense, quickly and repeatably."""

CHAT_TEMPLATE = (
    "{{ bos_token }}{% if tools %}<|turn|>tools\n{{ tools | tojson }}<|end|>{% endif %}"
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content }}"
    "{% for call in message.tool_calls or [] %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}"
    "<|end|>{% endfor %}{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
_TRAINING_TEXT = (
    "Thought: I think I should search for the item, then click on the best result. Action: search[red wool socks] "
    "click[Buy Now] click[Back to Search] Instruction: [SEP] i need new shoes, and price lower than 40.00 dollars "
    "[SEP] Page 1 (Total results: 50) [SEP] Next > [SEP] < Prev [SEP] size [SEP] color [SEP] Price: $19.99 [SEP] "
    "Description [SEP] Features [SEP] Reviews You are web shopping. Observation: Available Actions: user assistant"
)
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
_DECODER = {**_SIZES, "intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 8}
ARCHITECTURES = {
    "llama": ("llama", _DECODER),
    "qwen": ("qwen2", _DECODER),
    "qwen3": ("qwen3", _DECODER),
    "gpt2": ("gpt2", _SIZES),
    "sliding": ("mistral", {**_DECODER, "sliding_window": 12}),
    "mixed": (
        "gemma3_text",
        {**_DECODER, "sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    "granite": (
        "granitemoehybrid",  # as Granite 4's smallest, whose layers are all attention
        {
            **_DECODER,
            "layer_types": ["attention"] * 2,
            "num_local_experts": 0,
            "position_embedding_type": "rope",
            "shared_intermediate_size": 64,
            "mamba_n_heads": 4,
            "attention_multiplier": 0.25,
        },
    ),
    "shared": (
        "gemma3n_text",  # its last layers reuse the keys of earlier ones
        {
            **_DECODER,
            "num_hidden_layers": 4,
            "num_kv_shared_layers": 2,
            "sliding_window": 12,
            "laurel_rank": 4,
            "layer_types": ["sliding_attention", "full_attention"] * 2,
            "activation_sparsity_pattern": [0.0] * 4,
            "hidden_size_per_layer_input": 8,
            "vocab_size_per_layer_input": 512,
        },
    ),
    "scaled": (
        "ministral3",  # its queries grow with their position
        {
            **_DECODER,
            "rope_parameters": {
                "rope_type": "yarn",
                "rope_theta": 1e4,
                "factor": 256.0,
                "original_max_position_embeddings": 32,
                "llama_4_scaling_beta": 0.5,
            },
        },
    ),
    "bloom": ("bloom", _SIZES),  # the fast engine cannot serve it
}


def build_tokenizer(chat_template=CHAT_TEMPLATE):
    """Byte-level, so it takes any text. Like Llama's, it adds a start token of its own unless told not to."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=448,
        special_tokens=["<|start|>", "<|end|>", "<|turn|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([_TRAINING_TEXT], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="<|start|> $A", special_tokens=[("<|start|>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|start|>", eos_token="<|end|>", pad_token="<|end|>",
        chat_template=chat_template,
    )  # fmt: skip


def build_model(folder, architecture="llama", seed=0, context=8192, chat_template=CHAT_TEMPLATE, **overrides):
    """Save a checkpoint of one of ARCHITECTURES in `folder`. `overrides` go to its configuration."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM
    from transformers.utils import logging

    logging.disable_progress_bar()
    tokenizer = build_tokenizer(chat_template)
    model_type, sizes = ARCHITECTURES[architecture]
    settings = {
        **sizes,
        "vocab_size": len(tokenizer) + 8,  # padded, as real ones are
        "max_position_embeddings": context,
        "initializer_range": 0.3,  # large enough that a reply depends on all of its context
        "tie_word_embeddings": False,
        "bos_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": 1,
    }
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **settings | overrides))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def build_adapter(folder, base, seed=0, **overrides):
    """Save a LoRA adapter for the checkpoint in `base`, with weights that change its replies."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    settings = {"r": 4, "lora_alpha": 32, "target_modules": "all-linear", "init_lora_weights": False}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = AutoModelForCausalLM.from_pretrained(base)
        get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", **settings | overrides)).save_pretrained(folder)
    return folder
