#!/bin/bash
python3 -c '
import json
assert json.load(open("/app/counts.json")) == {"the": 2, "fox": 1, "saw": 1, "hen": 1}
'
echo $(($? == 0)) >/logs/verifier/reward.txt
