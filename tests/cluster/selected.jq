# Reads the events of pods and NetworkPolicies, and after each prints the running pods that a policy selects, with
# the firewall rules for what they send and receive.

def selects($pod): (.labels // {}) | to_entries | all($pod.labels[.key] == .value);

# The blocks with exceptions come last, since another block may allow what one excepts.
def egress_rules:
  [.[].egress // [] | .[] | {ports} + (.to // [] | .[].ipBlock // empty) | select(.cidr | contains(":") | not)]
  | sort_by(.except | length) | .[]
  | (.except // [] | "-d \(.[]) -j DROP"),
    "-d \(.cidr) \(if .ports then .ports[] | "-p \(.protocol | ascii_downcase) --dport \(.port)" else "" end) -j RETURN";

def addresses_among($pods): {labels: (.podSelector // empty).matchLabels} as $peer
  | $pods[] | . as $pod | select($peer | selects($pod)) | .address;

foreach inputs as $event ({Pod: {}, NetworkPolicy: {}};
  if $event.type == "DELETED" then del(.[$event.kind][$event.uid]) else .[$event.kind][$event.uid] = $event end;
  [.NetworkPolicy[]] as $policies
  | [.Pod[] | select(.address)] as $pods
  | [$pods[] | . as $pod | [$policies[] | select(selects($pod))] | select(length > 0)
      | {uid: $pod.uid, address: $pod.address,
         ingress: [select(any(.[].directions[]; . == "Ingress"))
           | (.[].ingress[]?.from[]? | "-s \(addresses_among($pods)) -j RETURN"), "-j DROP"],
         egress: [select(any(.[].directions[]; . == "Egress"))
           | (.[].egress[]?.to[]? | "-d \(addresses_among($pods)) -j RETURN"), egress_rules, "-j DROP"]}]
)
