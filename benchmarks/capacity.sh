#!/usr/bin/env bash
# Checks loadline capacity on a running engine: five estimates, and then one long run just under
# their median low end, which should pass, and one just over their median high end, which should not.
#
#   benchmarks/capacity.sh OUT URL --goodput ttft:500 tpot:50 [workload flags]
#
# It needs jq. LOADLINE names the binary, BUDGET bounds each estimate (20m), and LONG is the
# requests of a long run (30000).
set -euo pipefail
out=${1:?name a new folder} url=${2:?name the URL of the engine}
shift 2
loadline=${LOADLINE:-loadline}

echo "| Estimate | req/s | Low | High | Requests | Stopped at | Seconds | Limit |"
echo "|---|---|---|---|---|---|---|---|"
for seed in 1 2 3 4 5; do
	began=$SECONDS
	"$loadline" capacity --arm "engine=$url" --seed "$seed" --time-budget "${BUDGET:-20m}" --out "$out/$seed" "$@" >/dev/null
	jq -r --arg seed "$seed" --arg took $((SECONDS - began)) '.arms[0] | .capacity_estimate as $e |
		[$seed, $e.rate, $e.low, $e.high, $e.requests, $e.stopped, $took, .limit.cause] | map(tostring) | "| " + join(" | ") + " |"' "$out/$seed/report.json"
done

read -ra rates < <(jq -rs 'map(.arms[0].capacity_estimate) | def median(f): map(f) | sort | .[2];
	[0.99 * median(.low), 1.01 * median(.high)] | map(. * 100 | round / 100) | @sh' "$out"/[1-5]/report.json)
"$loadline" sweep --arm "engine=$url" --seed 6 --rates "${rates[@]}" --runs 1 --num-prompts "${LONG:-30000}" --out "$out/long" "$@" >/dev/null
echo
echo "| Long run, req/s | Requests | Good, % |"
echo "|---|---|---|"
jq -r '.arms[0].points[] | "| \(.rate) | \(.offered) | \(.attainment * 1000 | round / 10) |"' "$out/long/report.json"
