"""Tries several fixes in forks of one sandbox, grades each, and applies the best to this folder.

The attempts here are fixed commands, where yours would ask a model. Run it in a folder that you can spare.
"""

from concurrent.futures import ThreadPoolExecutor

from sandboxctl import Sandbox

SET_UP = "echo 'def mean(values): return sum(values)' >stats.py"
ATTEMPTS = [
    "sed -i 's|sum(values)|sum(values) // len(values)|' stats.py",
    "sed -i 's|sum(values)|sum(values) / len(values) if values else 0|' stats.py",
    "sed -i 's|sum(values)|sum(values) / len(values)|' stats.py",
]
CHECKS = ["mean([2, 4]) == 3", "mean([1, 2]) == 1.5", "mean([]) == 0"]


def grade(fork: Sandbox, attempt: str) -> int:
    fork.shell(attempt)
    # The rollback takes away whatever the checks leave, such as __pycache__.
    done = fork.checkpoint()
    score = sum(fork.exec(["python3", "-c", f"from stats import mean; assert {check}"]).ok for check in CHECKS)
    fork.rollback(done)
    return score


def main() -> None:
    with Sandbox(image="python:3.12-slim", mounts=["."], network="none", discard_work=True) as box:
        box.shell(SET_UP)
        forks = box.fork(len(ATTEMPTS))
        with ThreadPoolExecutor() as threads:
            scores = list(threads.map(grade, forks, ATTEMPTS))
        print("scores:", *scores)
        winner = forks[scores.index(max(scores))]
        print("applied:", *(change.path for change in winner.apply().changes))
        for fork in forks:
            fork.close()


main()
