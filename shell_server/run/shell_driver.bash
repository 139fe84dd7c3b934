# shellcheck shell=bash
# The server's half of a session's shell. It shares the shell with the agent, who may have set any option
# and redefined any name. A failure here costs only the shell: the server replaces one that does not report.

# FOLDER: makes this shell the one behind a session. Between commands, its stdout and stderr are the FIFO of
# reports. An EXIT trap that runs after a failure under `set -e` writes there too.
__sbx_attach() {
  readonly __sbx_folder=$1
  set +o history
  history -c
  unset HISTFILE
  exec >>"$1/reports" 2>&1
  __sbx_trap_exit
}

__sbx_trap_exit() {
  builtin trap '{ [[ -z ${__sbx_running-} ]] || __sbx_exit >>"$__sbx_folder/reports"; } 2>/dev/null' EXIT
}

__sbx_exit() { if __sbx_save; then __sbx_report "state saved"; else __sbx_report "state unsaved"; fi; }

# The first newline ends whatever one of the agent's traps has printed.
__sbx_report() { builtin printf '\n%s\n' "$1"; }

# TAG STATE_SLOT LAST_STATUS [PROGRAM KINDS]: returns the last command's status, so that the next sees it in $?.
__sbx_begin() {
  __sbx_slot=$2 __sbx_running=yes __sbx_inert=
  # Saving the state is half the cost of a command, and one that only runs a program cannot change it.
  if (($# > 3)); then
    builtin compgen "$5" -A function -X "!$4"
    (($? != 1)) || __sbx_inert=yes
  fi
  [[ $- != *a* ]] || builtin export -n __sbx_inert __sbx_slot __sbx_running __sbx_ended __sbx_script
  builtin trap '\__sbx_interrupt' STKFLT
  builtin ulimit -S -x "$1"
  __sbx_report "started $1"
  builtin return "$3"
}

# HAS_GUARDS: picks which file of a command of several lines to source. When `set -u` or ${NAME:?} fails, an
# interactive shell drops only the line and goes on, so such a script runs as one group, if it parses as one.
__sbx_choose() {
  __sbx_script='command'
  [[ $1 == yes || $- == *u* ]] || builtin return 0
  builtin local options=$-
  builtin set +e # or a syntax error would end the shell
  # shellcheck source=/dev/null
  if builtin . "$__sbx_folder/trial"; then __sbx_script=group; fi
  [[ $options != *e* ]] || builtin set -e
}

# A trapped SIGINT would not unwind the command, so the server sends another signal and this passes it on.
__sbx_interrupt() {
  [[ -n ${__sbx_running-} ]] || builtin return 0
  __sbx_running=
  builtin trap - INT
  builtin kill -INT "$$"
}

# TAG IDLE_TAG STATE_SLOT STATUS: called twice for each command, as an interrupt drops the first call.
__sbx_end() {
  [[ ${__sbx_ended-} != "$1" ]] || builtin return
  __sbx_running='' __sbx_slot=$3
  unset -f builtin
  builtin ulimit -S -x "$2"
  # Each of these would run code between commands, where no timeout reaches it.
  builtin unset -v PROMPT_COMMAND TMOUT
  builtin shopt -u promptvars
  # The command's own EXIT trap would otherwise run later, with the variables of another command.
  __sbx_trap_exit
  # The only words of the server's lines that cannot be quoted.
  [[ -z ${BASH_ALIASES[*]-} ]] || builtin unalias '{' '}' '!'
  if [[ -n ${__sbx_inert-} ]]; then
    __sbx_report "ended $1 $4"
  elif __sbx_save; then
    __sbx_report "ended $1 $4 saved"
  else
    __sbx_report "ended $1 $4 unsaved"
  fi
  __sbx_ended=$1
}

# Truncating the file would cost more than writing it, so its last line ends it instead. Most shells have no
# functions but ours, and those take longer to print than all the variables.
__sbx_save() {
  builtin declare -p || builtin return
  builtin compgen -A function -X '__sbx_*' >/dev/null
  (($? == 1)) || builtin declare -f || builtin return
  builtin umask -p && builtin alias -p &&
    builtin printf '\\__sbx_resume %q %q; \\builtin return\n' "$SHELLOPTS" "$BASHOPTS"
} 1<>"$__sbx_folder/state$__sbx_slot"

# VARIABLE...: comes before saved state is loaded. The variables are those that the shell started with,
# which the agent may have unset since.
__sbx_clear() {
  builtin unset -v "$@"
  builtin unalias -a
  builtin set +eu
  builtin shopt -s extglob # a saved function may need it to parse
}

# SHELLOPTS BASHOPTS: the last line of saved state.
__sbx_resume() {
  builtin local IFS=: option previous=${OLDPWD-}
  builtin cd -- "${PWD-.}" || builtin cd . || builtin true
  OLDPWD=$previous
  __sbx_ended= # a fork counts its commands anew, and could come to its parent's last tag
  # shellcheck disable=SC2086
  builtin shopt -qu $BASHOPTS
  # shellcheck disable=SC2086
  builtin shopt -qs $2
  [[ $SHELLOPTS != "$1" ]] || builtin return 0
  for option in $SHELLOPTS; do __sbx_set_option + "$option"; done
  for option in $1; do __sbx_set_option - "$option"; done
}

__sbx_set_option() {
  case $2 in
    emacs | history | monitor | noexec | onecmd | vi) ;; # these belong to how the shell was started
    *) builtin set "${1}o" "$2" ;;
  esac
}

readonly -f __sbx_attach __sbx_trap_exit __sbx_exit __sbx_report __sbx_begin __sbx_choose __sbx_interrupt __sbx_end \
  __sbx_save __sbx_clear __sbx_resume __sbx_set_option
