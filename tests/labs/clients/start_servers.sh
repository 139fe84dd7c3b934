#!/usr/bin/env bash
# Starts the servers of test_clients.py in a sandbox, and returns once they listen.
set -euo pipefail
cd /tmp
exec >servers.log 2>&1

git init -q repository
git -C repository commit -q --allow-empty -m 'it arrived'
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin)
initdb --auth trust database
pg_ctl start --pgdata database --options '-k /tmp'
redis-server --daemonize yes
python3 /files/echo_servers.py &
for port in 6379 5001 5002; do
  timeout 60 bash -c "until : </dev/tcp/127.0.0.1/$port; do sleep 0.1; done"
done
