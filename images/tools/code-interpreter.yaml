name: code-interpreter
tool_type: internal
description: A Jupyter kernel for the image's Python, on which 'sandboxctl serve' runs E2B's code interpreter
usage_instructions_to_llm: |
  The tool code-interpreter has installed IPython and its Jupyter kernel for python3.
    python3 -m IPython -c 'CODE'
packages: [ca-certificates]
install_commands:
  - python3 -c 'import ipykernel' 2>/dev/null || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --quiet ipykernel
verify_commands: ["python3 -c 'import ipykernel, jupyter_client'"]
uninstall_commands: [PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip uninstall --yes ipykernel]
