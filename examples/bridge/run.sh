#!/bin/bash
# Starts a bridge, a gateway and a sandbox, and removes all three. The results stay in jobs/.
cd "$(dirname "$0")" || exit
exec sandboxctl run --image python:3.12-slim --mount workspace --discard-work --bridge catalog.yaml -- bash improve.sh
