apiVersion: audit.k8s.io/v1
kind: Policy
# One line for each call, written before the call is answered, so that a test can count without waiting.
omitStages: [ResponseStarted, ResponseComplete, Panic]
rules:
  - level: Metadata
    users: [tester]
