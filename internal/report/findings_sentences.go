package report

import (
	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
)

const (
	cacheAdvice  = `{{or .advice "turn the engine's prefix cache off, or restart it between trials"}}`
	cachedShares = "{{pct .cached}} of prompt tokens came from the cache, where the workload was designed for {{pct .designed}}"
	thanAsked    = " than asked: {{n .got}} tokens on average, not {{n .asked}}; "
)

// findingSentences holds a template for each code, over the finding's values.
var findingSentences = map[analysis.Code]string{
	"stated":             "{{.text}}",
	result.EngineChanged: "{{.text}}",
	result.EngineHung:    "{{.text}}",

	// Why an attempt does not stand.
	"unaccounted":    "the {{.records}} records are not one for each of the {{.requests}} scheduled requests; run the trial again",
	"empty_window":   "no request was scheduled in the window; raise --num-prompts",
	"client_error":   "client-limited: {{.count}} of {{.requests}} requests failed on the load generator's own host{{aside .message}}; raise its limits or add agents",
	"lost":           "{{.count}} of {{.requests}} requests were never reported by their agent; check the agent and run the trial again",
	"cancelled":      "{{.count}} of {{.requests}} requests were cancelled by loadline before they ended; run the trial again",
	"not_sent":       "{{.count}} of {{.requests}} requests were not sent, because sending had stopped; run the trial again",
	"usage_needed":   "the tpot objective needs token counts, but {{.count}} of {{.completed}} completed requests had no usage; drop that objective or make the server report usage",
	"flush_required": "a flush is required, but canary prompts still hit the cache after it; " + cacheAdvice,
	"none_completed": "no request completed: {{kinds .failures}}; check the endpoint and the engine's log",
	"already_counts": "attempt {{.attempt}} of this trial already counts",
	"redone":         "it was repeated with --redo",
	"client_delay": "client-limited: p99 client delay{{if .whole_schedule}} over the lead-in, window and tail{{end}} was {{n .p99_ms}} ms, " +
		"above the --max-lag of {{n .limit_ms}} ms{{if .achieved_rate}} (scheduled {{n .scheduled_rate}}/s, achieved {{n .achieved_rate}}/s){{end}}; " +
		"add agents or give loadline cores of its own",
	"clock_bound": "the clock bound is above {{n .limit_ms}} ms for {{range $i, $a := .agents}}{{if $i}}, {{end}}{{.name}} ({{n .bound_ms}} ms){{end}}; " +
		"move the coordinator nearer to the agents, or raise --max-lag",

	// Warnings of one trial.
	"failures":      "{{.failed}} of {{.offered}} requests failed and are not good: {{kinds .failures}}",
	"no_usage":      "{{.count}} of {{.completed}} completed requests had no usage, so token figures and their TPOT are UNAVAILABLE",
	"textless":      "{{.count}} of {{.completed}} completed replies had usage but no text, so they are timed from their first event",
	"outputs_short": "outputs were shorter" + thanAsked + "pass --ignore-eos to hold their length",
	"outputs_cut":   "outputs were shorter" + thanAsked + "the engine did not honour ignore_eos, or ran out of context",
	"outputs_long":  "outputs were longer" + thanAsked + "the engine did not honour the token limit",
	"prompts_short": "prompts were shorter" + thanAsked + "the engine truncates them, or counts tokens in another way",
	"prompts_long":  "prompts were longer" + thanAsked + "the engine adds to them, or counts tokens in another way",
	"unsteady":      "the queue was still growing, so a longer run would show worse latencies; the engine cannot sustain this rate, or had not settled",
	"short_tail":    "{{.count}} of {{.good}} good requests ended after the load had stopped, which may flatter them; raise --tail-prompts",
	"still_warm":    "STILL_WARM: the flush was accepted, yet canary prompts still hit the cache; " + cacheAdvice,
	"cache_gap":     "the engine found {{pct .cached}} of prompt tokens in its cache, where the sessions allow {{pct .allowed}}; try " + sessionAdvice,
	"cached_before": "first turns found {{pct .cached}} of their tokens in the cache, where the workload was designed for {{pct .designed}}, which flatters the engine; flush its cache or change --seed",
	"estimate_cliff": "just above the capacity the engine went from good to mostly bad and stayed so, as when sessions push each other out of its cache; " +
		"a longer run may do so at a lower rate, so plan by the low end of the interval",
	"cached_more": cachedShares + ", which flatters the engine; flush its cache or change --seed",
	"cached_less": cachedShares + "; its prefix cache may be off or too small",
	"short_lead_in": "the lead-in of {{n .lead_in_s}} s was shorter than a request ({{n .request_s}} s), so the window began on an idle engine, " +
		"which flatters goodput and understates throughput; raise --refill-prompts",
	"outage": "OUTAGE: {{.url}} stopped answering {{n .since_s}} s into the trial and {{if .recovered}}came back later{{else}}never came back{{end}}; " +
		"{{.count}} requests in a row failed, so the figures describe a crash, a hang or a lost link, not a steady load; read the engine's log",
	"foreign_traffic": `{{.url}} counted {{printf "%.0f" .counted}} {{.what}} tokens during the trial, but our requests explain at most {{printf "%.0f" .ours}}; ` +
		"other traffic shared the engine, so stop it and measure again",
	"buffered": "{{.count}} of {{.completed}} completed replies arrived all at once, so their TPOT is unknown and meets no tpot objective; " +
		"unless the server stalled, a proxy is buffering them (in nginx, set proxy_buffering off)",
	"big_chunks": "replies arrived in chunks of {{n .tokens}} tokens on average, so ITL is the gap between chunks" +
		"{{if ge .bias 0.01}}, and TPOT reads about {{pct .bias}} too low; stream fewer tokens at a time, or ask for longer replies{{end}}",
	"hidden_reasoning":   "{{.count}} of {{.completed}} completed replies did not stream their reasoning, so TTFT includes it and TPOT covers only the streamed tokens",
	"lax_agents":         "release 1 of loadline runs on {{names .agents}}, and counts some failed streams as completed; install this release there",
	"outlier_delay":      "p99 client delay {{n .own}} ms, against {{n .others}} ms for the others",
	"outlier_attainment": "attainment {{pct .own}}, against {{pct .others}} for the others",
	"outlier_ttft":       "median TTFT {{n .own}} ms, against {{n .others}} ms for the others",

	// Of a point, and of an arm's curve.
	"not_run":          "no trial has run yet",
	"few_runs":         "only {{.runs}} of {{.planned}} runs stand",
	"queue_growing":    "the queue was still growing",
	"drift":            "mean latency drifted from {{n .first_ms}} to {{n .last_ms}} ms through the window",
	"growing_rates":    "the queue was still growing at {{rates .rates}}: that is no steady state, and a longer run would show worse",
	"drifting_rates":   "latency was still drifting at {{rates .rates}}; warm the engine for longer, or raise --num-prompts",
	"not_monotone":     "the capacity is doubtful: {{rate .capacity}} passed, yet {{findings .dips}}; add runs or requests until the curve is monotone",
	"above_saturation": "{{rate .rate}} is more than the {{n .saturation}}/s that the engine serves when saturated",
	"runs_disagree": "the runs at {{rate .rate}} disagree beyond chance, with {{shares .attainments}} good, so something changed between them; " +
		"find the cause, then repeat them with --redo",
	"runs_far_apart": "the runs at {{rate .rate}} disagree, with {{shares .attainments}} good: the engine changed, or this rate is so near its limit that luck decides",
	"saturation_unshown": "the windows at {{rates .rates}} are too short beside one request to show the engine's saturation, so it may serve more than any throughput here; " +
		"raise --num-prompts and --refill-prompts",
	"shortfall": "at {{rate .rate}} {{if .outage}}the engine had an OUTAGE{{else if ge .attainment .target}}the queue was still growing" +
		"{{else}}attainment was {{pctDown .attainment}}, under {{pctExact .target}}{{end}}",
	"class_shortfall": "at {{rate .rate}} the attainment of the class {{.class}} was {{pctDown .attainment}}, under {{pctExact .target}}",
	"users_unsteady": "not all {{.users}} users were busy throughout: the lead-in had {{.lead_in}} requests, and {{.count}} of the window's {{.offered}} ended after the load fell, " +
		"which flatters the speeds; raise --refill-prompts and --tail-prompts",
	"users_failing": "{{.failed}} of {{.offered}} requests failed, and a user whose request fails asks again at once, so the speeds are those of fewer users",
	"class_absent":  "at {{rate .rate}} the class {{.class}} got no request, so nothing shows that it passes; raise --num-prompts",
	"small_class":   `the class {{.class}} has only {{count .offered "request"}} at {{rate .rate}}, too few to judge it by; raise --num-prompts until it has {{.needed}}`,
	"unsettled": `the lead-in of {{count .requests "request"}} at {{rate .rate}} is short for an engine that saturates at {{n .saturation}}/s, ` +
		"so the queue may not have settled, which flatters the peak and the capacity; use --refill-prompts {{.needed}}",
	"short_window": `a window of {{count .requests "request"}} at {{rate .rate}} is too short to hold the queue's longer swings, ` +
		"which flatters the peak and the capacity; use --num-prompts {{.needed}} or more",

	// Of the engine, across an arm's trials.
	"earlier_fault": "an attempt was repeated, since {{.text}}",
	"survivors":     "the engine FAILED under load at {{trials .trials}}; later attempts replaced that, so the figures show only what it survived",
	"engine_speed": "{{if .slowed}}the engine slowed down: an idle request took {{n .quick_ms}} ms, but {{n .slow_ms}} ms from {{trials .trials}}" +
		"{{else}}the engine sped up: an idle request took {{n .slow_ms}} ms at {{trials .trials}}, but {{n .quick_ms}} ms later{{end}}; " +
		"find the cause, then repeat the slow trials with --redo",

	// Of the estimate of capacity.
	analysis.NoCapacity:       "too many requests miss even under the lightest load, so there is no capacity; loosen --goodput or --attainment",
	"estimate_collapse":       "under a backlog the engine serves only {{n .backlog}}/s, less than it otherwise carries, so that bounds the capacity: above it the engine would not recover",
	"estimate_crowding":       "the longer its queue, the less the engine serves, so above about {{n .backlog}}/s a chance queue would never clear; limit its queue, or keep well under that rate",
	"estimate_drift":          "the engine became {{pct .drift}} {{if .slower}}slower{{else}}faster{{end}} during the study and may go on changing; warm it for longer, and measure again",
	"estimate_unbounded":      "there were too few requests to bound the capacity from below; measure more",
	"estimate_extrapolated":   "few requests were sent at rates near the capacity, so it is extrapolated; measure near it, or give loadline capacity more time",
	"estimate_few_episodes":   "the misses came in a few bursts that load does not explain, such as stalls, so a longer run may give another capacity",
	"estimate_timeouts":       "requests timed out in every overload, so it is unknown whether the engine recovers from one; raise the timeout of loadline or of the gateway",
	"estimate_backlog_unseen": "the engine was never overloaded, so it is unknown whether it recovers from that",
	"estimate_outrun":         "from idle it carried {{rate .rate}}, but under a backlog it served only {{n .backlog}}/s, which is what bounds this figure; behind a limit on its queue it may carry more",
	"estimate_below_grid":     "{{rate .rate}} passed, but the trials together put the capacity under {{n .high}}/s, so that pass would not last",

	// Of a comparison.
	"not_compared":     "{{.arm}} has no measured point, so it is in no comparison",
	"unlike_load":      "{{.a}} and {{.b}} did not get the same requests: workload_sha256 differs at {{trials .trials}}; measure both again in a new folder",
	"resalted":         "a retry drew new prompts at {{trials .trials}}, so there {{.a}} and {{.b}} got loads that are alike but not identical",
	"work_unchecked":   "{{.a}} and {{.b}} have no {{.what}} token counts for the same requests, so it is unchecked that they did the same work",
	"unlike_models":    `{{.a}} serves {{printf "%q" .of_a}} and {{.b}} serves {{printf "%q" .of_b}}; check that these are the same weights`,
	"unlike_endpoints": `{{.a}} has {{count .of_a "endpoint"}} and {{.b}} has {{.of_b}}`,
	"one_simulated":    "only one of {{.a}} and {{.b}} is a real engine",
	"one_unflushed":    "the cache was flushed for only one of {{.a}} and {{.b}}",
	"unlike_work": "{{.a}} and {{.b}} did different work: {{index .tokens 0}} against {{index .tokens 1}} {{.what}} tokens over the requests that both completed, " +
		"more than {{pct .tolerance}} apart; each curve stands alone; to compare them, " +
		`{{if eq .what "prompt"}}give both the same tokenizer and chat template{{else}}make both honour ignore_eos and the token limit{{end}}`,

	// Of a carry-over.
	"stage_not_run":         "the {{.purpose}} trial has not run; run carryover again",
	"stages_differ":         "the three trials did not get the same requests; run carryover again in a new folder",
	"first_stands_for_cold": "the cache was {{.cache}} before the last trial, so the first trial stands for a cold cache",

	// Of the whole study.
	"nothing_measured":   "the run ended before anything was measured; run the command again",
	"more_fell":          `and {{count .count "trial"}} more that did not stand`,
	"last_command":       "the last command on this folder ended {{.state}}: {{.text}}",
	"unfinished":         `the sweep lacks {{count (len .trials) "trial"}}: {{armTrials .trials}}; run it again with the same --out to resume`,
	"setting_failed":     "its setting failed",
	"winner_unconfirmed": "it has not been measured again on fresh traffic, so its figure may be a lucky one; the same command with --out resumes",
	"winner_overtaken":   "it led when it was chosen, but is clearly behind {{.by}} in these figures; tune these two in a new folder, on an idle host",
	"winner_fell":        "on fresh traffic it met the objectives at no rate, so this is only the figure for which it was chosen; tune again on an idle host",
	"interrupted":        "the study stopped before its estimate was done; run it again with the same --out to resume",
}

// labelMeanings holds a template for each label, over the report.
var labelMeanings = map[string]string{
	analysis.LabelSimulated:        "a simulator answered, so its figures say nothing of any real engine",
	analysis.LabelUnfinished:       "some planned trials have no figures",
	analysis.LabelNoObjectives:     "without --goodput, every completed request counts as good",
	analysis.LabelRescored:         `the run was planned with {{or (planned .Plan) "no objectives"}} and an attainment of {{pct (or .Plan.Attainment 0.9)}}`,
	analysis.LabelSingleRun:        "one run gives a point no interval, and supports no claim about a difference in goodput",
	analysis.LabelRedone:           "some trials were repeated by choice, and their first attempts are in no figure",
	analysis.LabelNotInterleaved:   "the arms ran at different times, so drift in the machine can pass for a difference between them",
	analysis.LabelSystemComparison: "the arms ran on different hardware, so this compares systems and not engines",
	analysis.LabelUncontrolled:     "some trials had no flush and are UNCONTROLLED: only fresh prompts kept the prefix cache cold; to measure the same server again, change --seed",
	analysis.LabelUnbound:          "no manifest declares the model, the builds or the hardware",
	analysis.LabelClosedLoop: "{{if .ByUsers}}each user waits for a reply before asking again, so a slow engine is offered less, and this shows no capacity; loadline capacity does" +
		"{{else if unbounded .Plan.Load.Rates}}the rate is unbounded, so latency runs from the actual send and hides any wait before it" +
		"{{else}}at most {{.Plan.Load.MaxConcurrency}} requests were open at once, divided among the agents; the wait for a slot counts as latency{{end}}",
}
