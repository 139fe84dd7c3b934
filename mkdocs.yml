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
  - README.md
  - Overview: overview.md
  - tutorial.md
  - How-to guides:
      - how-to/install.md
      - how-to/run-an-agent-inside.md
      - how-to/python-agent-loop.md
      - how-to/offline-dependencies.md
      - how-to/after-fetch.md
      - how-to/pools.md
      - how-to/training.md
      - how-to/kubernetes.md
  - Integrations:
      - how-to/integrations/e2b.md
      - how-to/integrations/mcp.md
      - how-to/integrations/pytest.md
      - how-to/integrations/inspect.md
      - how-to/integrations/harbor.md
      - how-to/integrations/swerex.md
      - how-to/integrations/mini-swe-agent.md
      - how-to/integrations/microbots.md
  - Reference:
      - reference/cli.md
      - reference/agents.md
      - reference/spec-file.md
      - reference/workspace.md
      - reference/git.md
      - reference/checkpoints.md
      - reference/shell.md
      - reference/lifetime.md
      - reference/images.md
      - reference/projects.md
      - reference/tools.md
      - reference/network.md
      - reference/policy.md
      - reference/providers.md
      - reference/evaluations.md
      - reference/results.md
      - reference/bridge.md
      - reference/serve.md
      - reference/engines.md
      - reference/local-engine.md
      - reference/python.md
      - reference/library.md
      - reference/http-api.md
      - reference/limits.md
  - Generated reference: [generated/cli.md, generated/python.md, generated/cpp.md]
  - Design: [design/architecture.md, design/security.md, performance.md]
  - Project: [contributing.md, changelog.md]
