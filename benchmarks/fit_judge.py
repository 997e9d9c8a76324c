"""Fits the weights of the starter tier's judge, by logistic regression, and writes its weights.json.

Usage: python -m benchmarks.fit_judge. It reads benchmarks/data/conflicts-tuning.jsonl, and nothing else.
"""

import asyncio
import json
import random
from pathlib import Path

import numpy as np

from benchmarks.support import json_lines
from bot.infra.models.reader.starter_judge import weighing
from bot.infra.models.reader.starter_judge.cues import cues
from bot.infra.models.reader.starter_judge.judge import SmallJudge
from bot.infra.settings import load_settings
from memory.encoder import EMBEDDER, Encoder

STRANGERS = 300
# A missed change costs more than a needless question, but without inference a paraphrase looks much like a change.
CHANGE_WEIGHTS = {"with_inference": 3.5, "without": 1.5}
RIDGE = 0.15


def fit(features: np.ndarray, changes: np.ndarray, change_weight: float) -> np.ndarray:
    weights, importance = np.zeros(features.shape[1]), np.where(changes, change_weight, 1)
    for _ in range(30):
        odds = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (importance * (odds - changes)) + RIDGE * weights
        curve = (features.T * importance * odds * (1 - odds)) @ features + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curve, slope)
    return weights


def strangers(pairs: list[dict]) -> list[dict]:
    """Statements about different sides of life: most of what a real memory holds has no bearing on the news."""
    chance = random.Random(0)
    mixed = [(a["old"], b["new"]) for a, b in (chance.sample(pairs, 2) for _ in range(2 * STRANGERS))]
    apart = [(old, new) for old, new in mixed if not cues(old).areas & cues(new).areas]
    return [{"relation": "stranger", "old": old, "new": new} for old, new in apart[:STRANGERS]]


async def main() -> None:
    judge = SmallJudge(Encoder(EMBEDDER, load_settings().cache))
    pairs = json_lines(Path(__file__).parent / "data" / "conflicts-tuning.jsonl")
    examples = {"with_inference": [], "without": []}
    for pair in pairs + strangers(pairs):
        old, new = pair["old"], pair["new"]
        [cosine] = await judge.cosines(new, [old])
        if found := weighing.signals(cues(old), cues(new), cosine, None):
            examples["without"].append((found, pair["relation"]))
            if inference := await judge.inference(old, new):
                found = weighing.signals(cues(old), cues(new), cosine, inference)
                examples["with_inference"].append((found, pair["relation"]))

    fitted = {}
    for name, rows in examples.items():
        features = np.array([list(found.values()) for found, _ in rows], float)
        relations = np.array([relation for _, relation in rows])
        changes, folds = np.isin(relations, ["replaces", "retracts"]), np.arange(len(rows)) % 10
        asked = np.zeros(len(rows), bool)
        for fold in range(10):
            held_out = folds == fold
            asked[held_out] = (
                features[held_out] @ fit(features[~held_out], changes[~held_out], CHANGE_WEIGHTS[name]) >= 0
            )
        rates = [f"{relation} {asked[relations == relation].mean():.0%}" for relation in np.unique(relations)]
        print(f"{name}: asks, cross-validated: {', '.join(rates)}")
        weights = fit(features, changes, CHANGE_WEIGHTS[name])
        fitted[name] = dict(zip(rows[0][0], weights.round(2).tolist(), strict=True))
    Path(weighing.__file__).with_name("weights.json").write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    asyncio.run(main())
