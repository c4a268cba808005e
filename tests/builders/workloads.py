"""Prompts in token counts."""

from dataclasses import replace

from cachebill.cache import simulate
from cachebill.prompts.workload import Block, conversation

SONNET, ON = "claude-sonnet-4-5", "2025-12-28"
TASK = conversation(output=0)
A, B, C = Block("a", 2000), Block("b", 3000), Block("c", 1000)


def reads(requests, model=SONNET, **options):
    return simulate(requests, model, **options)["read"].tolist()


def marked(requests, *marks):
    return [replace(prompt, marks=marks) for prompt in requests]


def renamed(requests, index):
    def change(blocks, turn):
        return [*blocks[:index], blocks[index]._replace(name=f"v{turn}"), *blocks[index + 1 :]]

    return [replace(p, blocks=change(p.blocks, turn)) for turn, p in enumerate(requests)]
