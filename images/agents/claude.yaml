name: claude
program:
  name: claude
  package: claude-agent-sdk
  version: 0.2.205
  folder: claude_agent_sdk/_bundled
env:
  # Without this, it refuses to skip its questions as root.
  IS_SANDBOX: 1
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: 1
logins:
  - inference:
      url: ${ANTHROPIC_BASE_URL:-https://api.anthropic.com}
      secret: {env: ANTHROPIC_AUTH_TOKEN, header: authorization, as: ANTHROPIC_AUTH_TOKEN}
  - inference:
      url: ${ANTHROPIC_BASE_URL:-https://api.anthropic.com}
      secret: {env: ANTHROPIC_API_KEY, header: x-api-key, as: ANTHROPIC_API_KEY}
  - unless_set: ANTHROPIC_BASE_URL
    inference:
      url: https://api.anthropic.com
      secret: {env: CLAUDE_CODE_OAUTH_TOKEN, header: authorization, as: CLAUDE_CODE_OAUTH_TOKEN}
  - unless_set: ANTHROPIC_BASE_URL
    inference:
      url: https://api.anthropic.com
      secret:
        header: authorization
        as: CLAUDE_CODE_OAUTH_TOKEN
        login:
          file: ${CLAUDE_CONFIG_DIR:-~/.claude}/.credentials.json
          access_token: /claudeAiOauth/accessToken
          refresh_token: /claudeAiOauth/refreshToken
          expires_at: /claudeAiOauth/expiresAt
          token_url: https://platform.claude.com/v1/oauth/token
          client_id: 9d1c250a-e61b-44d9-88ed-5944d1962f5e
          locks:
            - ${CLAUDE_CONFIG_DIR:-~/.claude}/.oauth_refresh.lock
            - ${CLAUDE_CONFIG_DIR:-~/.claude}.lock
login_hint: set ANTHROPIC_API_KEY, or leave ANTHROPIC_BASE_URL unset and log in with 'claude' on this machine
conversation: .claude/projects
start: |
  # It asks before it uses a key, but not before it uses a token.
  if [[ -n $ANTHROPIC_API_KEY ]]; then export ANTHROPIC_AUTH_TOKEN=$ANTHROPIC_API_KEY; fi
  unset ANTHROPIC_API_KEY
  if [[ ! -e ~/.claude.json ]]; then
    folder=${PWD//\\/\\\\}
    printf '{"hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true,
      "projects": {"%s": {"hasTrustDialogAccepted": true}}}' "${folder//\"/\\\"}" >~/.claude.json
  fi
  set -- --dangerously-skip-permissions ${model:+--model "$model"} ${continues:+--continue} "$@"
  if [[ $mode == headless ]]; then set -- --print "$@" -- "$prompt"; fi
  exec "$program" "$@"
