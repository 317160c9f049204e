"""Trains a model to write programs that pass their tests. A sandbox runs one, and answers 200 if it ends well."""

import os
import random

import requests
from datasets import load_dataset
from transformers.trainer_utils import get_last_checkpoint
from trl import GRPOConfig, GRPOTrainer, TrlParser

SANDBOXES = os.environ["SANDBOXES"].split(",")


def passes_its_tests(completions, test_list, **_):
    programs = ("\n".join([code, *tests]) for code, tests in zip(completions, test_list, strict=True))
    answers = (requests.post(f"http://{random.choice(SANDBOXES)}:8080", text.encode(), timeout=60) for text in programs)
    return [float(answer.ok) for answer in answers]


(config,) = TrlParser(GRPOConfig).parse_args_and_config()
tasks = load_dataset("google-research-datasets/mbpp", "sanitized", split="train")
trainer = GRPOTrainer("Qwen/Qwen3-8B", reward_funcs=passes_its_tests, args=config, train_dataset=tasks)
os.makedirs(config.output_dir, exist_ok=True)
trainer.train(resume_from_checkpoint=get_last_checkpoint(config.output_dir))
