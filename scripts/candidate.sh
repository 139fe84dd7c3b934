#!/bin/bash
# Starts a candidate, in a task's container and as the task's user.
#
# usage: candidate.sh COMMAND, where an empty COMMAND stands for the candidate's main.py
set -eu
home=/installed-agent
own_python=/opt/agents/runtime/bin/python3
arguments=(--prompt-file "$home/instruction.md" --trace-path /logs/agent/trace.jsonl --summary-path /logs/agent/summary.json)

if [[ -n $1 ]]; then
  export CANDIDATE_DIR=$home/project INSTRUCTION_FILE=$home/instruction.md
  [[ ! -x $own_python ]] || export CANDIDATE_PYTHON=$own_python
  exec bash -c "$1" <$home/instruction.md
fi
# This Python reads no PYTHONPATH.
if [[ -x $own_python ]]; then
  exec $own_python -c "import runpy, sys
sys.path[0] = '$home/project'
runpy.run_module('main', run_name='__main__', alter_sys=True)" "${arguments[@]}"
fi

python=$(command -v python || command -v python3)
# The sitecustomize.py in `start` puts these two back, so that what the candidate runs is as the task has it.
export TASK_PYTHONPATH=${PYTHONPATH:-} TASK_PYTHONSAFEPATH=${PYTHONSAFEPATH:-}
export PYTHONPATH=$home/start:$home/project${PYTHONPATH:+:$PYTHONPATH} PYTHONSAFEPATH=1
# Before 3.11, Python looks in the working folder first, where a task may well have a main.py of its own.
is_hidden() {
  local own name
  for own in "$home"/project/*; do
    name=${own##*/}
    [[ ! -e ${name%.py}.py && ! -e ${name%.py}/__init__.py ]] || return 0
  done
  return 1
}
if is_hidden; then
  exec "$python" -c 'import sys
if sys.path[0] == "": del sys.path[0]
import runpy
runpy.run_module("main", run_name="__main__", alter_sys=True)' "${arguments[@]}"
fi
exec "$python" -m main "${arguments[@]}"
