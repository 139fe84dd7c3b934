"""A candidate with a fault: it takes "The" and "the" for two words."""

import argparse
import json
from collections import Counter
from pathlib import Path

parser = argparse.ArgumentParser()
for flag in ("--prompt-file", "--trace-path", "--summary-path"):
    parser.add_argument(flag, type=Path)
arguments = parser.parse_args()

print("asked to:", arguments.prompt_file.read_text())
counts = Counter(Path("text.txt").read_text().split())
Path("counts.json").write_text(json.dumps(counts))
arguments.summary_path.write_text(json.dumps({"words": counts.total()}))
