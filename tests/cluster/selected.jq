# Reads the events of pods and NetworkPolicies, and after each prints the running pods that a policy selects.

def selects($pod): (.labels // {}) | to_entries | all($pod.labels[.key] == .value);

foreach inputs as $event ({Pod: {}, NetworkPolicy: {}};
  if $event.type == "DELETED" then del(.[$event.kind][$event.uid]) else .[$event.kind][$event.uid] = $event end;
  [.NetworkPolicy[]] as $policies
  | [.Pod[] | select(.address) | . as $pod | select(any($policies[]; selects($pod))) | {uid, address}]
)
