#!/usr/bin/env bash
# sandboxctl-bridge: the client of bridge.local that a sandbox is given. It needs only bash, tar and the core utilities.
set -euo pipefail

usage() {
  cat <<'END'
usage: sandboxctl-bridge catalog                 the tasks, and the limits on what you may ask
       sandboxctl-bridge run CANDIDATE [TASK...] submit a folder with a main.py, and wait for its rewards
       sandboxctl-bridge submit CANDIDATE [TASK...]   the same, without waiting
           --attempts N  --retries N  --timeout-multiplier X  --request-id ID  --upload-tasks FOLDER
           --agent NAME[=MODEL]  --model NAME  --max-tokens N  --max-cost DOLLARS; CANDIDATE may then be -
       sandboxctl-bridge list | status JOB | wait JOB | cancel JOB
       sandboxctl-bridge artifacts JOB FOLDER    the logs and artifacts of a job that has ended
       sandboxctl-bridge open TASK               start a task's environment, to look around in it
       sandboxctl-bridge exec SHELL LINE [SECONDS] | close SHELL
Each prints JSON. The exit status is 1 for a refusal, and for a job that did not complete.
END
}

wrong_usage() {
  usage >&2
  exit 2
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

quote() {
  local text=${1//\\/\\\\} code letter
  text=${text//\"/\\\"}
  for code in {0,1}{0,1,2,3,4,5,6,7,8,9,a,b,c,d,e,f}; do
    printf -v letter %b "\\x$code"
    [[ -z $letter ]] || text=${text//"$letter"/\\u00$code}
  done
  printf '"%s"' "$text"
}

# usage: call METHOD TARGET [BODY_FILE]. The reply goes to $scratch/reply. HTTP/1.0 needs no chunks.
call() {
  local body=${3:-/dev/null} status line
  [[ $2 =~ ^[a-zA-Z0-9/=?-]+$ ]] || wrong_usage
  exec 3<>/dev/tcp/127.0.0.1/29518
  (
    trap '' PIPE
    printf '%s http://bridge.local/v1/%s HTTP/1.0\r\nHost: bridge.local\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n' \
      "$1" "$2" "${SANDBOXCTL_BRIDGE_TOKEN:?}" "$(wc -c <"$body")"
    cat "$body"
  ) >&3 2>/dev/null || true # the reply says why it was not all taken
  read -r _ status line <&3
  local reason=$line
  while read -r line <&3 && [[ $line != $'\r' ]]; do :; done
  cat <&3 >"$scratch/reply" || [[ $status != 2* ]]
  exec 3<&-
  [[ $status != 2* ]] || return 0
  if [[ -s $scratch/reply ]]; then show >&2; else echo "$status $reason" >&2; fi
  exit 1
}

post() {
  printf %s "$2" >"$scratch/request"
  call POST "$1" "$scratch/request"
}

show() { printf '%s\n' "$(<"$scratch/reply")"; }

# A quote within a string is escaped, so no text in the reply can pass for a key.
field() { [[ $(<"$scratch/reply") =~ \"$1\":\"([^\"]*)\" ]] && echo "${BASH_REMATCH[1]}"; }

# A task may have its name from its folder, so that goes along.
upload() {
  local folder top=.
  folder=$(cd -P -- "$1" && pwd)
  if [[ $2 == tasks && -f $folder/task.toml ]]; then top=./${folder##*/} folder=$folder/..; fi
  tar -cf "$scratch/upload" -C "$folder" --exclude=.git --exclude=.venv --exclude=.env --exclude=__pycache__ "$top"
  call POST uploads "$scratch/upload"
}

submit() {
  local members='' tasks='' candidate='' agents='' models='' name
  while (($# > 0)); do
    case $1 in
      --attempts | --retries | --timeout-multiplier | --max-tokens | --max-cost)
        [[ ${2:-} =~ ^[0-9.]+$ ]] || wrong_usage
        name=${1#--}
        members+=",\"${name//-/_}\":$2" && shift
        ;;
      --agent) agents+=,$(quote "${2:?}") && shift ;;
      --model) models+=,$(quote "${2:?}") && shift ;;
      --request-id) members+=",\"request_id\":$(quote "${2:?}")" && shift ;;
      --upload-tasks)
        upload "${2:?}" tasks
        members+=",\"uploaded_tasks\":\"$(field digest)\"" && shift
        ;;
      -?*) wrong_usage ;;
      *) if [[ -z $candidate ]]; then candidate=$1; else tasks+=,$(quote "$1"); fi ;;
    esac
    shift
  done
  [[ -n $candidate ]] || wrong_usage
  [[ -z $tasks ]] || members+=",\"tasks\":[${tasks#,}]"
  [[ -z $agents ]] || members+=",\"agents\":[${agents#,}]"
  [[ -z $models ]] || members+=",\"models\":[${models#,}]"
  if [[ $candidate != - ]]; then
    upload "$candidate" candidate
    members+=",\"candidate\":\"$(field digest)\""
  fi
  post evaluations "{${members#,}}"
}

await() {
  while call GET "evaluations/$1?wait=30" && [[ $(field state) =~ ^(pending|running)$ ]]; do :; done
  show
  [[ $(field state) == completed ]]
}

case ${1:-}/$# in
  catalog/1) call GET catalog ;;
  list/1) call GET evaluations ;;
  submit/*) submit "${@:2}" ;;
  status/2) call GET "evaluations/$2" ;;
  cancel/2) call POST "evaluations/$2/cancel" ;;
  open/2) post shells "{\"task\":$(quote "$2")}" ;;
  exec/[34])
    [[ ${4:-30} =~ ^[0-9]+$ ]] || wrong_usage
    post "shells/$2/exec" "{\"command\":$(quote "$3"),\"timeout_sec\":${4:-30}}"
    ;;
  run/*)
    submit "${@:2}"
    await "$(field id)"
    exit
    ;;
  wait/2)
    await "$2"
    exit
    ;;
  artifacts/3)
    call GET "evaluations/$2/artifacts"
    mkdir -p -- "$3"
    tar -xf "$scratch/reply" -C "$3"
    exit
    ;;
  close/2)
    call DELETE "shells/$2"
    exit
    ;;
  -h/1 | --help/1 | help/1)
    usage
    exit
    ;;
  *) wrong_usage ;;
esac
show
