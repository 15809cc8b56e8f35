"""Teach a small model TSBench: demonstrations, supervised training, GRPO, and the exam.

    pip install trl "transformers[serving]"
    python examples/train_with_trl.py --out runs/training

Each stage keeps its results in `--out`, so the same command continues where it stopped. On a GPU,
name a larger `--model`, raise `--demonstrations` and `--grpo-steps`, and give `--no-simple`.
"""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import torch
import typer
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel
from transformers.trainer_utils import get_last_checkpoint
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen3_chat_template, supports_tool_calling

from rxneval.adapters.trl import TrlEnvironment, training_rows

# The model is trained and examined under one budget, and with one prompt.
EXAM = {"rounds": 1, "guesses": 1, "compact": True}
EXAM_FLAGS = "--rounds", "1", "--guesses", "1", "--compact"
REPLY_TOKENS = 256  # about seven edits
IGNORED_LABEL = -100
HAS_GPU = torch.cuda.is_available()
COMMON = {
    "use_cpu": not HAS_GPU,
    "bf16": HAS_GPU,
    "gradient_checkpointing": False,
    "logging_steps": 1,
    "save_total_limit": 1,
    "report_to": "none",
}


def program(name: str) -> str:
    return str(Path(sys.executable).with_name(name))


TRANSFORMERS_SERVER = (
    shlex.quote(program("transformers")) + " serve {model} --host 127.0.0.1 --port {port}"
)


def save_untrained(name: str, folder: Path) -> None:
    """Give the model a chat template with tools, if its own has none."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    if not supports_tool_calling(tokenizer):
        tokenizer.chat_template = qwen3_chat_template
    tokenizer.save_pretrained(folder)
    dtype = torch.bfloat16 if HAS_GPU else torch.float32
    AutoModelForCausalLM.from_pretrained(name, dtype=dtype).save_pretrained(folder)


def load_for_training(folder: Path) -> PreTrainedModel:
    """On a processor, train only the upper half of the layers. A step then takes half the time."""
    model = AutoModelForCausalLM.from_pretrained(folder)
    if not HAS_GPU:
        layers = model.base_model.layers
        model.requires_grad_(False)
        layers[len(layers) // 2 :].requires_grad_(True)
    return model


class QuickSftTrainer(SFTTrainer):
    """On a processor, TRL computes logits for the prompt too, and that takes a third of a step."""

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        (targets,) = inputs["labels"][:, 1:]
        (positions,) = torch.where(targets != IGNORED_LABEL)
        logits = model(inputs["input_ids"], logits_to_keep=positions, use_cache=False).logits[0]
        loss = torch.nn.functional.cross_entropy(logits, targets[positions], reduction="sum")
        return loss / (num_items_in_batch or len(positions))


def train_and_save(trainer: SFTTrainer | GRPOTrainer, folder: Path) -> None:
    trainer.train(resume_from_checkpoint=get_last_checkpoint(str(folder)))
    trainer.save_model()
    (folder / "history.json").write_text(json.dumps(trainer.state.log_history, indent=1))


def train_supervised(start: Path, demonstrations: Path, epochs: float, folder: Path) -> None:
    settings = SFTConfig(
        output_dir=str(folder),
        num_train_epochs=epochs,
        learning_rate=5e-4,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        warmup_steps=5,
        save_steps=20,
        max_length=None,
        assistant_only_loss=True,
        **COMMON,
    )
    dataset = Dataset.from_json(str(demonstrations))
    trainer_class = SFTTrainer if HAS_GPU else QuickSftTrainer
    trainer = trainer_class(load_for_training(start), args=settings, train_dataset=dataset)
    train_and_save(trainer, folder)


def train_with_grpo(start: Path, steps: int, group: int, folder: Path) -> None:
    settings = GRPOConfig(
        output_dir=str(folder),
        max_steps=steps,
        save_steps=1,
        learning_rate=1e-5,
        num_generations=group,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=group,
        max_completion_length=2 * REPLY_TOKENS,
        max_tool_calling_iterations=2,
        **COMMON,
    )
    trainer = GRPOTrainer(
        load_for_training(start),
        args=settings,
        # Other starts than those of the demonstrations.
        train_dataset=Dataset.from_list(training_rows(1000, seed=1000, **EXAM)),
        environment_factory=partial(TrlEnvironment, **EXAM),
    )
    train_and_save(trainer, folder)


def wait_for_port(port: int, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(1)
    raise SystemExit("The server stopped before it could take a request.")


def examine(model: Path, server_command: str, limit: int | None, out: Path) -> None:
    """Serve the model on loopback, run the exam, and verify the run."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = [word.format(model=model, port=port) for word in shlex.split(server_command)]
    with subprocess.Popen(serve) as server:
        try:
            wait_for_port(port, server)
            run = [program("rxneval"), "run", "ts", *EXAM_FLAGS, "--out", str(out)]
            run += ["--model", f"openai-api/local/{model}", "--name", model.name]
            run += ["--base-url", f"http://127.0.0.1:{port}/v1", "--connections", "1"]
            run += ["--temperature", "0", "--max-output-tokens", str(REPLY_TOKENS)]
            run += ["--limit", str(limit)] if limit else []
            # The check would ask for a tool that this model has never seen.
            subprocess.run(
                [*run, "--no-check"], env=os.environ | {"LOCAL_API_KEY": "none"}, check=True
            )
        finally:
            server.terminate()
    subprocess.run([program("rxneval"), "verify", str(out)], check=True)


def main(
    out: Path = Path("runs/training"),
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    demonstrations: int = 400,
    simple: bool = True,
    epochs: float = 1,
    grpo_steps: int = 6,
    group: int = 8,
    limit: int | None = None,
    server: str = TRANSFORMERS_SERVER,
) -> None:
    """`server` is the command of any OpenAI-compatible server, with {model} and {port} in it."""
    shown = out / "demonstrations.jsonl"
    untrained, supervised, trained = (out / name for name in ("untrained", "supervised", "grpo"))
    if not shown.exists():
        write = [program("rxneval"), "ts", "demonstrations", "--set", "train", *EXAM_FLAGS]
        write += ["--simple"] if simple else []
        subprocess.run([*write, "--count", str(demonstrations), "--out", str(shown)], check=True)
    if not (untrained / "model.safetensors").exists():
        save_untrained(model, untrained)
    if not (supervised / "history.json").exists():
        train_supervised(untrained, shown, epochs, supervised)
    if not (trained / "history.json").exists():
        train_with_grpo(supervised, grpo_steps, group, trained)
    for each in untrained, trained:
        examine(each, server, limit, out / "exam" / each.name)
    baselines = [program("rxneval"), "run", "ts", *EXAM_FLAGS, "--out", str(out / "exam")]
    baselines += ["--model", "random", "--model", "stretch", "--model", "baseline"]
    subprocess.run(baselines + (["--limit", str(limit)] if limit else []), check=True)
    report = [program("rxneval"), "report", str(out / "exam"), "--out", str(out / "report.html")]
    subprocess.run(report, check=True)


if __name__ == "__main__":
    typer.run(main)
