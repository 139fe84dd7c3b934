name: gh
tool_type: internal
description: GitHub's command line
usage_instructions_to_llm: |
  gh works with GitHub, using the token in GH_TOKEN. It cannot prompt here, so give every value as a flag.
    gh issue view NUMBER --json title,body; gh api repos/OWNER/REPO/issues/NUMBER/comments
    gh pr view NUMBER --json title,body,comments,reviews; gh pr diff NUMBER
    gh pr create --draft --title TITLE --body BODY
    gh api repos/OWNER/REPO/PATH --jq FILTER
  This gh may be old, and GitHub refuses its `view` without --json, and its `pr edit`. Use `gh api` where a command fails.
packages:
  alpine: [github-cli, git, ca-certificates]
  default: [gh, git, ca-certificates]
verify_commands: [gh --version]
uninstall_packages:
  alpine: [github-cli]
  default: [gh]
