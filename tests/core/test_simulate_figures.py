"""The bills that the course quotes, worked out by hand there."""

from dataclasses import replace

import pytest

import cachebill as cb
from builders.workloads import ON, SONNET, TASK, marked, renamed
from cachebill.cache import simulate
from cachebill.prompts.workload import Block, Prompt, conversation


def dollars(requests, model=SONNET, **options):
    return cb.bill(simulate(requests, model, **options), on=ON)["cost"].sum()


WINDOW = [replace(p, blocks=p.blocks[:2] + p.blocks[2:][-10:]) for p in TASK]


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        (TASK, 2.025525),
        (conversation(), 2.025525 + 0.975),
        (marked(TASK), 14.0625),
        (renamed(TASK, 0), 17.578125),
        (marked(renamed(TASK, 1), 0, -1), 17.070975),
        (marked(TASK, 1), 13.0101),
        (marked(WINDOW), 5.8725),
        (marked(WINDOW, 1), 4.8201),
        (marked(WINDOW, 1, -1), 5.44485),
        (conversation(30, step=3000, output=0), 0.79125),
        ([Prompt([Block("prefix", 50_000)])] * 20, 0.4725),
        ([Prompt([Block("prefix", 50_000)], marks=())] * 20, 3.00),
        ([Prompt([Block(f"build {n // 17}", 50_000)]) for n in range(50)], 1.2675),
        ([Prompt([Block("all", min(8000 + 3000 * n, 30_000))], ()) for n in range(30)], 2.424),
    ],
)
def test_course_figures_on_sonnet(requests, expected):
    assert dollars(requests) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("requests", "model", "rules", "expected"),
    [
        (TASK, "gpt-5.2", {"block": 1}, 1.103025),
        (TASK, "gpt-5.2", {}, 1.1080146),
        (TASK, "kimi-k2-0905-preview", {}, 0.7839),
        (TASK, "glm-4.7", {}, 0.60358),
        (TASK, "minimax-m2.1", {"style": "breakpoints"}, 0.2025525),
        (TASK, "minimax-m2.1", {}, 0.18909),
        ([Prompt([Block("prefix", 50_000)])] * 20, "glm-4.7", {}, 0.1345),
    ],
)
def test_course_figures_elsewhere(requests, model, rules, expected):
    assert dollars(requests, model, **rules) == pytest.approx(expected, abs=1e-9)


def test_course_figures_for_a_compaction():
    head, history, summary = Block("head", 8000), Block("old", 142_000), Block("summary", 12_000)
    full, compacted = Prompt([head, history], (0, -1)), Prompt([head, summary], (0, -1))
    run = simulate([full, full, replace(full, output=12_000), compacted, compacted], SONNET)
    cost = cb.bill(run, on=ON)["cost"]
    assert [cost[3], cost[4] - cost[5], cost[2] - cost[5]] == pytest.approx([0.225, 0.0414, 0.039])
