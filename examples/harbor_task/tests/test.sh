#!/bin/bash
if grep -qx 42 /app/sum.txt; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
