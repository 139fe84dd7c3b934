# What the bridge offers, and on which terms. docs/reference/bridge.md has every key.
version: 1
tasks: [tasks]
verifier: separate
images: ["python:3.12-slim"]
quotas:
  cpus: 1
  memory: 1GiB
  disk: 1GiB
  time: 10m
ceilings:
  attempts: 3
  queue: 4
