# Reads the events of pods and NetworkPolicies, and after each prints the running pods that a policy selects, with
# the firewall rules for what they send.

def selects($pod): (.labels // {}) | to_entries | all($pod.labels[.key] == .value);

# The blocks with exceptions come last, since another block may allow what one excepts.
def egress_rules:
  [.[].egress // [] | .[] | {ports} + (.to // [] | .[].ipBlock // empty) | select(.cidr | contains(":") | not)]
  | sort_by(.except | length) | .[]
  | (.except // [] | "-d \(.[]) -j DROP"),
    "-d \(.cidr) \(if .ports then .ports[] | "-p \(.protocol | ascii_downcase) --dport \(.port)" else "" end) -j RETURN";

foreach inputs as $event ({Pod: {}, NetworkPolicy: {}};
  if $event.type == "DELETED" then del(.[$event.kind][$event.uid]) else .[$event.kind][$event.uid] = $event end;
  [.NetworkPolicy[]] as $policies
  | [.Pod[] | select(.address) | . as $pod | [$policies[] | select(selects($pod))] | select(length > 0)
      | {uid: $pod.uid, address: $pod.address, denies_ingress: any(.[].directions[]; . == "Ingress"),
         egress: [select(any(.[].directions[]; . == "Egress")) | egress_rules, "-j DROP"]}]
)
