#!/bin/bash
# Gives the account `user` what clients of E2B expect. It runs as root after adopt_user.bash, and a second run changes
# nothing.
set -eu
while IFS=: read -r name _ its_uid its_gid _; do
  [[ $name != user ]] || uid=$its_uid gid=$its_gid
done </etc/passwd

# The first line with an id gives the group its name.
groups=("user:x:$gid:")
while IFS= read -r line; do
  [[ $line == user:* ]] || groups+=("$line")
done </etc/group
printf '%s\n' "${groups[@]}" >/etc/group

if [[ -z ${HOME_WAS_USED:-} && ! -e /workspace ]]; then
  mkdir /workspace
  chown "$uid:$gid" /workspace
fi

# Clients run each command in a login shell, which would lose the PATH of the image or the template.
mkdir -p /etc/profile.d
# shellcheck disable=SC2016
echo 'PATH=${SANDBOXCTL_PATH:-$PATH}; unset SANDBOXCTL_PATH' >/etc/profile.d/00-sandboxctl.sh
