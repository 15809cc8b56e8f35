"""A few steps of GRPO on a small model, on the processor: `pip install trl`, and run this file.

It shows that the parts fit. The model is far too small, and the run too short, to learn.
"""

from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen3_chat_template

import rxneval
from rxneval.adapters.trl import TrlEnvironment

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

tokenizer = AutoTokenizer.from_pretrained(MODEL)
tokenizer.chat_template = qwen3_chat_template  # its own has no tools
easiest = sorted(rxneval.Environment().problems, key=lambda each: -each["pass_rates"]["random"])
rows = [
    # TRL hands the row to `reset`, and adds the rules and the task to the prompt.
    {"prompt": [{"role": "user", "content": ""}], "problem": problem["id"], "seed": seed}
    for seed, problem in enumerate(easiest[:8])
]
settings = GRPOConfig(
    output_dir="runs/trl",
    max_steps=2,
    num_generations=2,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=2,
    max_completion_length=48,
    chat_template_kwargs={"enable_thinking": False},
    use_cpu=True,
    bf16=False,
    gradient_checkpointing=False,
    logging_steps=1,
    save_strategy="no",
    report_to="none",
)
trainer = GRPOTrainer(
    MODEL,
    args=settings,
    train_dataset=Dataset.from_list(rows),
    processing_class=tokenizer,
    environment_factory=TrlEnvironment,
)
trainer.train()
