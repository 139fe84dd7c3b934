sandboxctl_module(policy SOURCES
  audit.cpp guest.cpp inference.cpp login.cpp matcher.cpp rule_changes.cpp usage.cpp placeholders.cpp policy_file.cpp profiles.cpp registries.cpp rules.cpp
  scrubber.cpp secret.cpp scm/forges.cpp scm/git.cpp scm/github.cpp scm/gitlab.cpp scm/grants.cpp scm/graphql.cpp
  scm/push.cpp
  PUBLIC sandboxctl_spec)
