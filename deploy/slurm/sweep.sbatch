#!/usr/bin/env bash
# Runs a sweep with one agent on each node of the job. Its arguments go to the sweep.
# The working folder must be shared between the nodes, and loadline must be on their path.
#SBATCH --job-name=loadline
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
set -euo pipefail

# Each job has its own keys and port, so that jobs which share a node cannot meet.
keys=$(mktemp -d "$PWD/loadline-keys.XXXXXX")
trap 'rm -rf "$keys"' EXIT
loadline keygen "$keys" >/dev/null
port=$((20000 + SLURM_JOB_ID % 10000))

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
	loadline agent --join "$(hostname):$port" --credentials "$keys/agent.pem" --once &
agents=$!

# Slurm signals this script too when time runs out. It stays, while the sweep seals its folder.
trap : TERM
status=0
loadline sweep --listen ":$port" --agents "$SLURM_NTASKS" --credentials "$keys/coordinator.pem" \
	--out "loadline-$SLURM_JOB_ID" "$@" || status=$?

# A sweep that ends dismisses its agents. After one that never began, they are still dialling.
if ((status != 0)); then
	kill "$agents" 2>/dev/null || true
fi
wait "$agents" || true
exit "$status"
