#!/usr/bin/env bash
# Runs a sweep from this host, with an agent on each of HOSTS. Its arguments go to the sweep.
# The hosts need loadline on their path, and a route to JOIN (default: this host's name, port 7447).
set -euo pipefail
read -ra hosts <<<"${HOSTS:?name the hosts of the agents, as in HOSTS=\"load-1 load-2\"}"
join=${JOIN:-$(hostname):7447}

# A mistake in the flags must show now: agents that never meet a coordinator keep dialling.
loadline sweep --dry-run "$@" >/dev/null

keys=$(mktemp -d)
trap 'jobs -pr | xargs -r kill; rm -rf "$keys"' EXIT
loadline keygen "$keys" >/dev/null

for host in "${hosts[@]}"; do
	# The key travels on standard input, so it never rests on the host's disk.
	ssh -o BatchMode=yes "$host" \
		loadline agent --join "$join" --name "$host" --credentials /dev/stdin --once <"$keys/agent.pem" &
done
loadline sweep --listen ":${join##*:}" --agents "${#hosts[@]}" --credentials "$keys/coordinator.pem" "$@"
