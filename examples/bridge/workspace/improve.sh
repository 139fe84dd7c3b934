#!/bin/bash
# Stands in for an agent that improves another: it has a candidate graded, mends it, and has it graded again.
set -eu
echo "I am $(id -un)"
sandboxctl-bridge run candidate word-count
sed -i 's/read_text().split()/read_text().lower().split()/' candidate/main.py
sandboxctl-bridge run candidate word-count
