site_name: sandboxctl
site_dir: build/site
theme: readthedocs
hooks: [scripts/mkdocs_hooks.py]
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options: {members_order: source, show_if_no_docstring: true, show_signature_annotations: true, show_source: false}
validation:
  anchors: warn
  omitted_files: warn
not_in_nav: /source/
nav:
  - index.md
  - install.md
  - Guide: [cli.md, workspace.md, policy.md, providers.md, evaluations.md, bridge.md, engines.md, kubernetes.md, lifetime.md, pools.md, images.md, tools.md, spec-file.md, shell.md]
  - Libraries: [python.md, library.md, http-api.md]
  - Integrations:
      - integrations/mcp.md
      - integrations/pytest.md
      - integrations/inspect.md
      - integrations/harbor.md
      - integrations/swerex.md
      - integrations/mini-swe-agent.md
      - integrations/microbots.md
  - Reference: [reference/cli.md, reference/python.md, reference/cpp.md, limits.md]
  - Background: [security.md, architecture.md, performance.md, contributing.md]
