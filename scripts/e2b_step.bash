#!/bin/bash
# Carries out a step of one of E2B's template builds, in the step's working folder.
#
# usage: e2b_step.bash expand TEXT                         prints TEXT with its variables replaced
#        e2b_step.bash workdir FOLDER OWNER                makes FOLDER, and prints its whole path
#        e2b_step.bash user NAME                           makes the account if it is missing
#        e2b_step.bash copy TAR SOURCE TARGET OWNER MODE   takes SOURCE from the archive, and removes that
set -eo pipefail

with_group() { if [[ $1 == *:* ]]; then echo "$1"; else echo "$1:$(id -g "$1")"; fi; }

# usage: make_folder FOLDER OWNER
make_folder() {
  [[ ! -d $1 ]] || return 0
  make_folder "$(dirname -- "$1")" "$2"
  [[ -d $1 ]] || { mkdir -- "$1" && chown -- "$(with_group "$2")" "$1"; }
}

# shellcheck disable=SC2016
expand() {
  # The names of these must not hide the build's own variables.
  local __rest=$1 __pattern='\$(([A-Za-z_][A-Za-z_0-9]*)|\{([A-Za-z_][A-Za-z_0-9]*)(:-([^}]*))?\})' __name
  while [[ $__rest =~ $__pattern ]]; do
    __name=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
    printf %s%s "${__rest%%"${BASH_REMATCH[0]}"*}" "${!__name:-${BASH_REMATCH[5]}}"
    __rest=${__rest#*"${BASH_REMATCH[0]}"}
  done
  printf %s "$__rest"
}

# A pattern stands for the folder before its first wildcard, of which the archive has only what matches.
copy() {
  local source=$2 target=$3 owner=$4 mode=$5
  scratch=$1.files
  trap 'rm -rf "$scratch"' EXIT
  mkdir "$scratch"
  tar -xf "$1" -C "$scratch"
  rm "$1"
  [[ $source != *[*?[]* || -e $scratch/$source ]] || source=$(dirname -- "${source%%[*?[]*}x")
  source=$scratch/${source%/}
  chown -hR -- "$(with_group "$owner")" "$source"
  [[ -z $mode || -L $source ]] || chmod -R -- "$mode" "$source"
  if [[ -d $source && ! -L $source ]]; then
    make_folder "$target" "$owner"
    shopt -s dotglob nullglob
    for entry in "$source"/*; do cp -a -- "$entry" "$target/"; done
  else
    if [[ $target == */ ]]; then make_folder "$target" "$owner"; else make_folder "$(dirname -- "$target")" "$owner"; fi
    cp -a -- "$source" "$target"
  fi
}

case $1 in
expand) expand "$2" ;;
workdir) make_folder "$2" "$3" && cd -- "$2" && printf %s "$PWD" ;;
user) [[ $2 =~ ^[0-9:]+$ ]] || id -- "${2%%:*}" >/dev/null 2>&1 || useradd --create-home -- "${2%%:*}" ;;
copy) copy "${@:2}" ;;
esac
