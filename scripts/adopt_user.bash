#!/bin/bash
# Gives the `agent` account the name and the home of one of the image's users. It runs as root after prepare.sh, and
# a second run changes nothing.
#
# usage: adopt_user.bash NAME
#
# Both names stay, with the agent's ids. NAME comes first in /etc/passwd, so it is the one that `whoami` gives.
set -eu
name=$1
home=/home/$name
others=()
while IFS= read -r line; do
  IFS=: read -r user password its_uid its_gid _ its_home its_shell <<<"$line"
  if [[ $user == agent ]]; then
    ids=$its_uid:$its_gid fields=$password:$its_uid:$its_gid: shell=$its_shell
  elif [[ $user == "$name" ]]; then
    [[ $its_home != /home/?* || $its_home == *..* || $its_home == /home/agent ]] || home=$its_home
  else
    others+=("$line")
  fi
done </etc/passwd
printf '%s\n' "${others[@]}" "$name:$fields:$home:$shell" "agent:$fields:$home:$shell" >/etc/passwd

lacks_entry() { [[ -f $1 && $'\n'$(<"$1") != *$'\n'"$name":* ]]; }
if lacks_entry /etc/shadow; then echo "$name:!:::::::" >>/etc/shadow; fi
if lacks_entry /etc/group; then echo "$name:x:${ids#*:}:" >>/etc/group; fi

# A feature may have let the user become root, which only --sudo does.
rm -f "/etc/sudoers.d/$name"
rule=/etc/sudoers.d/zz-sandboxctl
if [[ -f $rule ]]; then
  text=$(<$rule)
  printf '%s\n' "${text//agent/#${ids%:*}}" >$rule
fi

# An agent that has used the home may have left links there, which root must not follow.
if [[ -z ${HOME_WAS_USED:-} ]]; then
  mkdir -p "$home/.local/bin"
  chown -hR "$ids" "$home"
fi
if [[ ! -L /home/agent ]]; then
  rm -rf /home/agent
  ln -s "$home" /home/agent
fi
