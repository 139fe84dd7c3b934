name: node
tool_type: internal
description: Node.js and npm
usage_instructions_to_llm: |
  node, npm and npx are installed, in the versions of the image's distribution.
    node SCRIPT.js; node --test
    npm ci; npm test; npx --yes PROGRAM
  You are not root, so install packages into the project rather than with --global.
packages:
  azurelinux: [nodejs, nodejs-npm, ca-certificates]
  default: [nodejs, npm, ca-certificates]
verify_commands: [node --version, npm --version]
uninstall_packages:
  azurelinux: [nodejs, nodejs-npm]
  default: [nodejs, npm]
