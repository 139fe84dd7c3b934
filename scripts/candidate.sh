#!/bin/bash
# Installs a candidate's dependencies, or starts it, in a task's container and as the task's user.
#
# usage: candidate.sh check|install|run
set -eu
home=/installed-agent
python=$(command -v python || command -v python3) || {
  echo "the task's image has neither python nor python3" >&2
  exit 127
}

[[ $1 != check ]] || exit 0
if [[ $1 == install ]]; then
  cd $home/project
  if "$python" -m pip --version >/dev/null 2>&1; then
    exec "$python" -m pip install --no-cache-dir --disable-pip-version-check --target $home/packages -r $home/requirements.txt
  fi
  command -v uv >/dev/null || {
    echo "the candidate has dependencies, and the task's image has neither pip nor uv" >&2
    exit 127
  }
  exec uv pip install --no-cache --python "$python" --target $home/packages -r $home/requirements.txt
fi

# The sitecustomize.py in `start` puts these two back, so that what the candidate runs is as the task has it.
export TASK_PYTHONPATH=${PYTHONPATH:-} TASK_PYTHONSAFEPATH=${PYTHONSAFEPATH:-}
export PYTHONPATH=$home/start:$home/project:$home/packages${PYTHONPATH:+:$PYTHONPATH} PYTHONSAFEPATH=1
arguments=(--prompt-file "$home/instruction.md" --trace-path /logs/agent/trace.jsonl --summary-path /logs/agent/summary.json)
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
