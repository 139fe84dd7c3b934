#!/bin/sh
# Makes the `agent` account in a container. Runs as root, offline; a second run changes nothing.
#
# usage: prepare.sh UID GID [sudo]
#        prepare.sh 0 0    only sees to the shell, for a task that needs its image as it is
#
# Azure Linux has no useradd, awk or su, and each program that is started costs milliseconds, so the
# account files are edited with the shell alone. It needs only mkdir, chown and rm. Without those or bash
# it exits with 127, and is run again once bash and BusyBox are in $added.
set -eu
set -f
umask 022
added=/opt/sandboxctl/bin
# The image's PATH may start with folders that an unprivileged user can write.
export PATH=/usr/bin:/bin:/usr/sbin:/sbin:$added LC_ALL=C

uid=${1:?usage: prepare.sh UID GID}
gid=${2:?usage: prepare.sh UID GID}
may_sudo=${3:-}
home=/home/agent
log_folder=/var/log/sandboxctl
newline='
'
removed=' agent vscode ' # accounts to drop from every file; `agent` is then added afresh
# Through these the dev containers open their tools' folders. The agent joins no other, as it might give root.
tool_groups=' conda dotnet golang npm nvm nvs oryx php pipx python rbenv rustlang rvm sdkman '

# Scripts name these three by path, so each is linked where the image has none.
link_added_programs() {
  [ -e $added/env ] || $added/busybox --install -s $added
  mkdir -p /bin /usr/bin
  [ -x /bin/sh ] || ln -sf $added/bash /bin/sh
  has_bash || ln -sf $added/bash /bin/bash
  [ -x /usr/bin/env ] || ln -sf $added/env /usr/bin/env
}

has_bash() { [ -x /bin/bash ] || [ -x /usr/bin/bash ] || [ -x /usr/local/bin/bash ]; }

require_programs() {
  [ ! -x $added/busybox ] || link_added_programs
  has_bash || exit 127
  for program in mkdir chown rm; do command -v $program >/dev/null || exit 127; done
}

# rewrite FILE FILTER [LAST_LINE]: passes each line to FILTER, which calls `keep` for those that stay.
# The file is written in place, to keep its owner and mode, and only if it would differ.
rewrite() {
  before='' after=''
  if [ -f "$1" ]; then
    while IFS= read -r line || [ -n "$line" ]; do
      before=$before$line$newline
      "$2" "$line"
    done <"$1"
  fi
  [ -z "${3:-}" ] || keep "$3"
  [ "$after" = "$before" ] || printf %s "$after" >"$1"
}

keep() { after=$after$1$newline; }

is_removed() {
  case $removed in *" $1 "*) return 0 ;; esac
  return 1
}

# Sets `name` and `id` from a line of /etc/passwd or /etc/group.
read_entry() {
  name=${1%%:*}
  id=${1#*:*:}
  id=${id%%:*}
}

filter_passwd() {
  read_entry "$1"
  [ "$name" != agent ] || old_uid=$id
  [ "$id" != "$uid" ] || removed="$removed$name "
  is_removed "$name" || keep "$1"
}

filter_shadow() { is_removed "${1%%:*}" || keep "$1"; }

# Keeps a line of /etc/group or /etc/gshadow, less the members that were removed, and with the agent if it is a tool's.
filter_members() {
  case $1 in *:*) ;; *) keep "$1" && return ;; esac
  members=''
  IFS=,
  for member in ${1##*:}; do
    is_removed "$member" || members=${members:+$members,}$member
  done
  unset IFS
  case $1 in *:*:0:*) ;; *) case $tool_groups in *" ${1%%:*} "*) members=${members:+$members,}agent ;; esac ;; esac
  keep "${1%:*}:$members"
}

filter_group() {
  read_entry "$1"
  if [ "$id" = "$gid" ]; then
    gid_is_taken=yes
  elif [ "$name" = agent ]; then
    return 0
  fi
  filter_members "$1"
}

# Where the image lacks the file, Podman makes one that only root can read, and in which root is named 0.
drop_if_made_by_podman() {
  [ -f "$1" ] || return 0
  is_podmans=no
  while IFS=: read -r name _; do
    [ "$name" != root ] || return 0
    [ "$name" != 0 ] || is_podmans=yes
  done <"$1"
  [ $is_podmans = no ] || rm "$1"
}

make_account() {
  shell=/bin/sh
  [ ! -x /bin/bash ] || shell=/bin/bash
  # With `x` and no shadow file, PAM would refuse sudo.
  password='*'
  [ ! -f /etc/shadow ] || password=x
  old_uid=$uid
  drop_if_made_by_podman /etc/passwd
  drop_if_made_by_podman /etc/group
  [ -s /etc/passwd ] || echo "root:$password:0:0:root:/root:$shell" >/etc/passwd
  [ -s /etc/group ] || echo 'root:x:0:' >/etc/group
  rewrite /etc/passwd filter_passwd "agent:$password:$uid:$gid:sandbox agent:$home:$shell"
  [ ! -f /etc/shadow ] || rewrite /etc/shadow filter_shadow 'agent:!:::::::'

  gid_is_taken=no
  rewrite /etc/group filter_group
  [ $gid_is_taken = yes ] || rewrite /etc/group keep "agent:x:$gid:"
  [ ! -f /etc/gshadow ] || rewrite /etc/gshadow filter_members

  for name in $removed; do
    [ ! -e "/etc/sudoers.d/$name" ] || rm -f "/etc/sudoers.d/$name"
  done
}

# Root writes below the home only while it is new: afterwards the agent could have put links there.
make_folders() {
  if [ -d $home ]; then
    mkdir -p $log_folder
    chown -h "$uid:$gid" $home $log_folder
  else
    mkdir -p $home/.local/bin $log_folder
    chown -h "$uid:$gid" $home $home/.local $home/.local/bin $log_folder
  fi
  [ -d /tmp ] || mkdir -m 1777 /tmp
  [ -d /root ] || mkdir -m 700 /root
}

# For the home of an earlier `agent` with another uid. A mount below it holds the host's files, which stay as they are.
take_over_home() {
  while read -r line; do
    case $line in *" $home/"*) return 0 ;; esac
  done </proc/self/mountinfo
  chown -hR "$uid:$gid" $home
}

# A snapshot may hold the rule of a sandbox that had it.
configure_sudo() {
  rule=/etc/sudoers.d/zz-sandboxctl
  if [ -z "$may_sudo" ]; then
    [ ! -e $rule ] || rm -f $rule
  elif [ ! -e $rule ]; then
    mkdir -p /etc/sudoers.d
    (umask 227 && printf '%s\n' 'agent ALL=(ALL:ALL) NOPASSWD:ALL' \
      'Defaults:agent env_keep += "DEBIAN_FRONTEND SANDBOXCTL *_proxy *_PROXY"' \
      'Defaults:agent env_keep += "APT_CONFIG SSL_CERT_FILE PIP_CERT *_CA_BUNDLE *_CAINFO *_CA_CERTS"' >$rule)
  fi
}

filter_gitconfig() {
  [ "$1" != "$git_marker" ] || git_is_configured=yes
  [ "$1" != "$git_include" ] || git_has_include=yes
  keep "$1"
}

# The system file has the lowest rank, so an identity in a repository or a home wins. A git that was
# built into /usr/local, as in the dev containers, reads its own.
configure_git() {
  git_marker='# Added by sandboxctl'
  git_include='	path = /opt/sandboxctl/gitconfig'
  git_is_configured=no git_has_include=no
  rewrite "$1" filter_gitconfig
  [ $git_is_configured = yes ] || printf '%s\n' '' "$git_marker" '[safe]' '	directory = *' \
    '[user]' '	name = Sandbox Agent' '	email = agent@sandbox.invalid' >>"$1"
  # A start writes the user's identity into that file. Git ignores it if it is missing.
  [ $git_has_include = yes ] || printf '%s\n' '[include]' "$git_include" >>"$1"
}

# A login shell rebuilds PATH from /etc/profile, which would lose the entry that the server adds.
extend_login_path() {
  [ -d /etc/profile.d ] || return 0
  # shellcheck disable=SC2016
  rewrite /etc/profile.d/zz-sandboxctl.sh : \
    '[ "$HOME" != /home/agent ] || case :$PATH: in *:"$HOME"/.local/bin:*) ;; *) PATH=$HOME/.local/bin:$PATH ;; esac'
}

set_up_agent() {
  make_folders & # in the background, as it is the part that starts programs
  make_account
  configure_git /etc/gitconfig
  if [ -x /usr/local/bin/git ]; then
    [ -d /usr/local/etc ] || mkdir /usr/local/etc
    configure_git /usr/local/etc/gitconfig
  fi
  configure_sudo
  extend_login_path
  wait $!
  [ "$old_uid" = "$uid" ] || take_over_home
}

require_programs
[ "$uid" = 0 ] || set_up_agent

# The server reports ready once the file is not empty, and the host goes on once it has read the line.
[ -s /opt/sandboxctl/prepared ] || echo yes >/opt/sandboxctl/prepared
echo 'the sandbox is prepared'
