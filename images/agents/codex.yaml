name: codex
program:
  name: codex
  package: openai-codex-cli-bin
  version: 0.173.0
  folder: codex_cli_bin
  path: bin/codex
  marker: codex-package.json
logins:
  - inference:
      url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
      strip_version: true
      secret: {env: [CODEX_API_KEY, OPENAI_API_KEY], as: OPENAI_API_KEY}
  - unless_set: OPENAI_BASE_URL
    inference:
      url: https://chatgpt.com/backend-api/codex
      strip_version: true
      secret:
        as: OPENAI_API_KEY
        login:
          file: ${CODEX_HOME:-~/.codex}/auth.json
          access_token: /tokens/access_token
          refresh_token: /tokens/refresh_token
          id_token: /tokens/id_token
          refreshed_at: /last_refresh
          headers: {chatgpt-account-id: /tokens/account_id}
          token_url: https://auth.openai.com/oauth/token
          client_id: app_EMoamEEZ73f0CkXaXp7hrann
  - inference:
      url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
      strip_version: true
      secret:
        as: OPENAI_API_KEY
        login: {file: "${CODEX_HOME:-~/.codex}/auth.json", access_token: /OPENAI_API_KEY}
login_hint: set OPENAI_API_KEY, or run 'codex login' on this machine
conversation: .codex/sessions
start: |
  if [[ ! -e ~/.codex/config.toml ]]; then
    mkdir -p ~/.codex
    folder=${PWD//\\/\\\\}
    printf '%s\n' >~/.codex/config.toml \
      'model_provider = "sandboxctl"' \
      'check_for_update_on_startup = false' \
      'analytics.enabled = false' \
      'features.plugins = false' \
      'tui.show_tooltips = false' \
      '[model_providers.sandboxctl]' \
      'name = "sandboxctl"' \
      "base_url = \"$OPENAI_BASE_URL\"" \
      'env_key = "OPENAI_API_KEY"' \
      "[projects.\"${folder//\"/\\\"}\"]" \
      'trust_level = "trusted"'
  fi
  set -- --dangerously-bypass-approvals-and-sandbox ${model:+--model "$model"} "$@"
  if [[ $mode == headless ]]; then
    exec "$program" exec ${continues:+resume --last} --skip-git-repo-check "$@" -- "$prompt"
  fi
  exec "$program" ${continues:+resume --last --include-non-interactive} --no-daemon "$@"
