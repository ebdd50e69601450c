#!/usr/bin/env bash
# Gives the manifests to a throwaway kube-apiserver, with strict validation and the
# restricted pod security standard. It has no network but loopback, and starts no pod.
# Needs etcd, kube-apiserver, kubectl, openssl and ip on the path.
set -euo pipefail
if [[ ${1:-} != --isolated ]]; then
	exec unshare --net --map-root-user "$0" --isolated
fi
cd "$(dirname "$0")"
ip link set lo up

scratch=$(mktemp -d)
daemons=()
trap 'kill -KILL "${daemons[@]}"; wait 2>/dev/null; rm -rf "$scratch"' EXIT

token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" >"$scratch/tokens"
openssl genrsa -out "$scratch/accounts.key" 2048 2>/dev/null
etcd --data-dir "$scratch/etcd" >"$scratch/log" 2>&1 &
daemons+=($!)
# With no controllers, nothing would make the service account that pods are given.
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$scratch" --token-auth-file "$scratch/tokens" \
	--bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
	--service-cluster-ip-range 192.0.2.0/24 --disable-admission-plugins ServiceAccount \
	--service-account-issuer check --service-account-key-file "$scratch/accounts.key" \
	--service-account-signing-key-file "$scratch/accounts.key" >>"$scratch/log" 2>&1 &
daemons+=($!)

ask() {
	kubectl --kubeconfig /dev/null --cache-dir "$scratch/cache" --server https://127.0.0.1:6443 \
		--certificate-authority "$scratch/apiserver.crt" --token "$token" --warnings-as-errors "$@"
}

until ask get --raw /readyz >/dev/null 2>&1; do
	if ((SECONDS > 120)); then
		tail "$scratch/log" >&2
		exit 1
	fi
	sleep 1
done

for layout in indexed-job daemonset serve; do
	ask create namespace "$layout"
	ask label namespace "$layout" pod-security.kubernetes.io/{enforce,warn}=restricted
	ask apply --namespace "$layout" --validate=strict --kustomize "$layout"
	ask apply --namespace "$layout" --validate=strict --filename reader.yaml
done
