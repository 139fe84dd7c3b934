name: mini-swe-agent
packages:
  debian: [python3, python3-venv, git, ca-certificates]
  default: [python3, git, ca-certificates]
install_commands:
  # uv fetches another Python only if the image's own does not fit.
  - python3 -m venv /tmp/uv && /tmp/uv/bin/pip install --quiet uv==0.14.0
  - >-
    UV_TOOL_DIR=/opt/agents/tools UV_TOOL_BIN_DIR=/opt/agents/bin UV_PYTHON_INSTALL_DIR=/opt/agents/python
    /tmp/uv/bin/uv tool install --quiet --system-certs --no-cache --compile-bytecode --python '>=3.10' mini-swe-agent==2.4.6
  - rm -r /tmp/uv
verify_commands: [test -x /opt/agents/bin/mini]
env:
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
  MSWEA_CONFIGURED: 1
  MSWEA_SILENT_STARTUP: 1
  # It would otherwise stop at a model whose price it does not know.
  MSWEA_COST_TRACKING: ignore_errors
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
start: |
  export ANTHROPIC_API_BASE=$ANTHROPIC_BASE_URL OPENAI_API_BASE=$OPENAI_BASE_URL
  if [[ -z $model && -n $ANTHROPIC_API_KEY ]]; then model=anthropic/claude-sonnet-4-5; fi
  set -- --yolo --model "${model:-openai/gpt-5}" "$@"
  if [[ $mode == headless ]]; then set -- --exit-immediately "--task=$prompt" "$@"; fi
  exec /opt/agents/bin/mini "$@"
