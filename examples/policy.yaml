# Try it with: sandboxctl policy check examples/policy.yaml
version: 1
registries: [pypi]
allow:                                   # all else is denied
  - host: docs.python.org                # GET and HEAD, on ports 443 and 80
  - host: "*.example.com"
    methods: [GET, POST]
    paths: ["/v1/**"]
providers:
  - profile: github-publish
    repos: [acme/app]
    branch_prefix: agent/
    secret: {command: [gh, auth, token]}
inference:                               # seen inside as inference.local
  url: https://api.example.com
  model: some-model
  secret: {env: MODEL_KEY}
  max_requests: 500
services:
  platform:                              # seen inside as platform.local
    url: http://127.0.0.1:8080
    rules: [{methods: [GET, PUT], paths: ["/apis/intake/v2/workspaces/*/experiments/*"]}]
    secret: {env: PLATFORM_TOKEN, as: PLATFORM_TOKEN, header: Authorization}
filesystem: {landlock: best-effort}
