#!/usr/bin/env bash
# Checks loadline against a real engine, on the engine's own host, and prints Markdown.
#
#   benchmarks/capacity.sh OUT URL --goodput ttft:500 tpot:50 [workload flags of vllm bench serve]
#
# It needs Linux and jq. docs/capacity-method.md says what each step shows.
set -euo pipefail
out=${1:?name a new folder} url=${2:?name the URL of the engine}
shift 2
workload=("$@")

: "${STEPS:=estimates long peer gpus cores}" # any of these; a step finds the earlier ones' results in OUT
: "${LOADLINE:=loadline}"
: "${FIDELITY:=go run ./benchmarks/fidelity}"
: "${PEER:=vllm bench serve}" # or vllm-rs bench serve, with any flags of its own, such as --tokenizer
: "${BUDGET:=20m}"            # for each estimate
: "${LONG:=30000}"            # requests of a long run
: "${SHORT:=3000}"            # requests of a run beside the peer or nvidia-smi
: "${TIMEOUT:=10m}"           # for a request of a long run, which bounds the drain of a collapse

# table COLUMN... starts a table, whose rows come from the jq function row.
table() {
	printf '\n|'
	printf ' %s |' "$@"
	printf '\n|'
	printf -- '---|%.0s' "$@"
	printf '\n'
}
# shellcheck disable=SC2016
functions='def row: map(if type == "number" then . * 100 | round / 100 else . // "" end | tostring) | "| " + join(" | ") + " |";
	def mean: if length > 0 then add / length else null end;'

# end_of_interval low|high FACTOR prints the median of that end over the five estimates, times the factor.
end_of_interval() {
	jq -es --arg side "$1" --argjson factor "$2" 'map(.arms[0].capacity_estimate[$side]) | sort | .[2] | select(. > 0) | . * $factor * 100 | round / 100' \
		"$out"/[1-5]/report.json || { echo "most estimates have no $1 end; raise BUDGET" >&2 && return 1; }
}

# bench NAME RATE SEED measures one rate, and also saves the result as vllm bench serve would.
bench() {
	"$LOADLINE" bench --base-url "$url" --request-rate "$2" --seed "$3" --num-prompts "$SHORT" --out "$out/$1" \
		--save-result --result-dir "$out" --result-filename "$1.json" "${workload[@]}" >"$out/$1.txt"
}

step_estimates() {
	local seed began
	table Estimate req/s Low High Requests 'Stopped at' Seconds Limit Doubts
	for seed in 1 2 3 4 5; do
		began=$SECONDS
		"$LOADLINE" capacity --arm "engine=$url" --seed "$seed" --time-budget "$BUDGET" --out "$out/$seed" "${workload[@]}" >"$out/$seed.txt"
		jq -r --arg seed "$seed" --arg took $((SECONDS - began)) "$functions"'.arms[0] | .capacity_estimate as $e |
			[$seed, $e.rate, $e.low, $e.high, $e.requests, $e.stopped, $took, .limit.cause,
			([.findings[]?.code | select(startswith("estimate_"))] | join(", "))] | row' "$out/$seed/report.json"
	done
}

# The run just under the low end should pass, and the one just over the high end should not.
step_long() {
	local low high
	low=$(end_of_interval low 0.99)
	high=$(end_of_interval high 1.01)
	"$LOADLINE" sweep --arm "engine=$url" --seed 6 --rates "$low" "$high" --runs 1 --num-prompts "$LONG" --request-timeout "$TIMEOUT" \
		--out "$out/long" "${workload[@]}" >"$out/long.txt"
	table 'Long run, req/s' Requests 'Good, %'
	jq -r "$functions"'.arms[0].points[] | [.rate, .offered, 100 * .attainment] | row' "$out/long/report.json"
}

# The clients take turns, well under the knee, where a queue's luck does not hide their differences.
step_peer() {
	local rate turn peer
	rate=$(end_of_interval low 0.7)
	read -ra peer <<<"$PEER"
	table "Client, at $rate req/s" Completed 'Tokens in' Out 'Good/s' 'TTFT p50, ms' p99 'TPOT p50, ms' p99
	for turn in 1 2; do
		bench "loadline-$turn" "$rate" $((10 + turn))
		"${peer[@]}" --base-url "$url" --dataset-name random --request-rate "$rate" --seed $((20 + turn)) --num-prompts "$SHORT" --ignore-eos \
			--save-result --result-dir "$out" --result-filename "peer-$turn.json" "${workload[@]}" >"$out/peer-$turn.txt" 2>&1 ||
			{ tail "$out/peer-$turn.txt" >&2 && return 1; }
		jq -r "$functions"'[(input_filename | sub(".*/"; "") | rtrimstr(".json")), .completed, .total_input_tokens / .completed, .total_output_tokens / .completed,
			.request_goodput, .median_ttft_ms, .p99_ttft_ms, .median_tpot_ms, .p99_tpot_ms] | row' "$out/loadline-$turn.json" "$out/peer-$turn.json"
	done
}

# Both sides are means over the window of one trial, of readings that were taken apart.
step_gpus() {
	if ! command -v nvidia-smi >/dev/null; then
		printf '\nThis host has no nvidia-smi, so no GPU reading was checked.\n'
		return
	fi
	local rate
	rate=$(end_of_interval low 0.99)
	TZ=UTC nvidia-smi --query-gpu=timestamp,index,power.draw,utilization.gpu,temperature.gpu,clocks.sm,clocks.mem \
		--format=csv,noheader,nounits --loop-ms=500 >"$out/nvidia-smi.csv" &
	watcher=$!
	trap 'kill "$watcher"' EXIT
	bench gpus "$rate" 30
	trap - EXIT
	kill "$watcher"
	table GPU Reading loadline nvidia-smi
	"$LOADLINE" report "$out/gpus" --format json | jq -r --rawfile csv "$out/nvidia-smi.csv" "$functions"'
		def seconds: capture("(?<whole>[^.Z]+)(?<part>[.][0-9]+)?") | (.whole | gsub("/"; "-") | sub(" "; "T") + "Z" | fromdate) + ("0" + (.part // "") | tonumber);
		.arms[0].points[0].trials[0] as $trial | ($trial.started | seconds) as $start |
		def in_window: $trial.window_start_s <= . and . <= $trial.window_end_s;
		[$csv | split("\n")[] | split(", ") | select(length == 7) | select(.[0] | seconds - $start | in_window)] as $lines |
		($lines | map(.[1] | tonumber) | unique[]) as $gpu |
		({power_w: 2, utilization: 3, temperature_c: 4, sm_clock_mhz: 5, memory_clock_mhz: 6} | to_entries[]) as {$key, $value} |
		[$gpu, $key, ([$trial.timeline.series[]? | select(.source == "gpu" and .index == $gpu and .key == $key).points[] | select(.[0] | in_window)[1]] | mean),
		([$lines[] | select(.[1] == "\($gpu)")[$value] | tonumber? / (if $key == "utilization" then 100 else 1 end)] | mean)] | row'
}

step_cores() {
	local fidelity
	read -ra fidelity <<<"$FIDELITY"
	"${fidelity[@]}" --cores --loadline "$(command -v "$LOADLINE")" --repeats 1 --tries 1 --seconds 3
}

mkdir -p "$out"
printf '%s, on %s cores of%s.\n' "$("$LOADLINE" version | head -1)" "$(nproc)" "$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2)"
! command -v nvidia-smi >/dev/null || nvidia-smi --query-gpu=name,memory.total,driver_version --format=csv,noheader
for step in $STEPS; do
	"step_$step"
done
