#!/bin/sh
exec python3 -m pip install --quiet --user pg8000 redis
