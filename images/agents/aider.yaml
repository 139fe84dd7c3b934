name: aider
packages:
  debian: [python3, python3-venv, git, ca-certificates]
  default: [python3, git, ca-certificates]
install_commands:
  # uv fetches another Python only if the image's own does not fit.
  - python3 -m venv /tmp/uv && /tmp/uv/bin/pip install --quiet uv==0.14.0
  - >-
    UV_TOOL_DIR=/opt/agents/tools UV_TOOL_BIN_DIR=/opt/agents/bin UV_PYTHON_INSTALL_DIR=/opt/agents/python
    /tmp/uv/bin/uv tool install --quiet --system-certs --no-cache --compile-bytecode --python '>=3.10,<3.13' aider-chat==0.86.2
  - rm -r /tmp/uv
verify_commands: [test -x /opt/agents/bin/aider]
env:
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
logins:
  - models: [anthropic/, claude, sonnet, opus, haiku]
    inference:
      url: ${ANTHROPIC_BASE_URL:-https://api.anthropic.com}
      secret: {env: ANTHROPIC_API_KEY, as: ANTHROPIC_API_KEY}
  - inference:
      url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
      strip_version: true
      secret: {env: OPENAI_API_KEY, as: OPENAI_API_KEY}
login_hint: set ANTHROPIC_API_KEY or OPENAI_API_KEY
conversation: .aider/history
start: |
  export ANTHROPIC_API_BASE=$ANTHROPIC_BASE_URL OPENAI_API_BASE=$OPENAI_BASE_URL
  mkdir -p ~/.aider/history
  # Its cache is no part of the work.
  cache=$(git rev-parse --show-toplevel 2>/dev/null || pwd)/.aider.tags.cache.v4
  [[ -e $cache ]] || trap 'rm -rf "$cache"' EXIT
  set -- --yes-always --no-gitignore --no-analytics --no-check-update --no-show-release-notes \
    --no-show-model-warnings --chat-history-file ~/.aider/history/chat.md --input-history-file ~/.aider/history/input \
    ${model:+--model "$model"} ${continues:+--restore-chat-history} "$@"
  if [[ $mode == headless ]]; then set -- "--message=$prompt" "$@"; fi
  /opt/agents/bin/aider "$@"
