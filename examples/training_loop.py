"""Trains a small policy on a Harbor task, with a group of forked rollouts for each update.

The policy picks one of a few commands, where yours would be a model. As in GRPO, a rollout's advantage is its reward
less the mean of its group.
"""

import asyncio
import math
import random
from pathlib import Path
from statistics import mean

from sandboxctl import AsyncEpisode

TASK = Path(__file__).parent / "bridge/tasks/word-count"
COUNT = 'python3 -c "import collections, json; print(json.dumps(collections.Counter({})))" >counts.json'
ACTIONS = [
    "touch counts.json",
    COUNT.format("open('text.txt').read().split()"),
    COUNT.format("open('text.txt').read().lower().split()"),
]
GROUP_SIZE = 4
UPDATES = 3
LEARNING_RATE = 2.0


async def roll_out(episode: AsyncEpisode, action: int) -> float:
    async with episode:
        await episode.sandbox.shell(ACTIONS[action])
        result = await episode.grade()
    return result.rewards["reward"] if result.reward_valid else 0


async def main() -> None:
    chance = random.Random(0)
    logits = [0.0] * len(ACTIONS)
    async with AsyncEpisode(TASK) as start:
        for update in range(1, UPDATES + 1):
            actions = chance.choices(range(len(ACTIONS)), [math.exp(logit) for logit in logits], k=GROUP_SIZE)
            rewards = await asyncio.gather(*map(roll_out, await start.fork(GROUP_SIZE), actions))
            for action, reward in zip(actions, rewards, strict=True):
                logits[action] += LEARNING_RATE * (reward - mean(rewards))
            print(f"update {update}: mean reward {mean(rewards):.2f}")
    print("best action:", logits.index(max(logits)))


asyncio.run(main())
