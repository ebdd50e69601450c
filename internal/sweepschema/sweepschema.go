// Package sweepschema holds the rules of a sweep's manifest, from which both
// the loader and the published JSON Schema come.
package sweepschema

import (
	"math"
	"strings"

	"github.com/loadline/loadline/internal/canon/shape"
)

const (
	// Name is the value of a manifest's "schema".
	Name = "loadline.sweep/v1"
	// Boundary says what a manifest is worth as evidence.
	Boundary = "OPERATOR_DECLARED_NOT_RUNTIME_ATTESTED"
	// MaxBytes bounds a manifest.
	MaxBytes = 1 << 20

	maxTokens   = 10_000_000
	maxRequests = 100_000_000
	dayMillis   = 86_400_000

	// printable leaves out control characters, and those that change the direction of text.
	printable = `[^\x00-\x1f\x7f-\x9f` + "\u2028-\u202e\u2066-\u2069]"
)

// Rule is what a whole manifest must be.
func Rule() shape.Rule {
	return shape.Object(
		shape.Optional("$schema", line(), "For editors. It is never fetched."),
		shape.Required("schema", shape.OneOf(Name), ""),
		shape.Required("claim_boundary", shape.OneOf(Boundary), "A manifest is the operator's word, not an attestation."),
		shape.Required("subject", subject(), "The model that every arm serves."),
		shape.Required("workload", workload(), "The requests that every arm gets."),
		shape.Required("load", load(), "When they are sent."),
		shape.Required("protocol", protocol(), "What surrounds each measured window."),
		shape.Required("objectives", objectives(), "What makes a request good. Bounds are inclusive."),
		shape.Required("arms", shape.List(arm(), 1, 64), "The whole cohort. Names must differ."),
	)
}

func line() shape.Rule { return shape.Text("one line of text", printable+"{1,1000}") }

func words(want string) shape.Rule {
	return shape.Text(want, printable+"{1,1000}").Except(shape.Text("", ` *|`+shape.Todo))
}

// anyCase spells alternatives for either case, since patterns in JSON Schema have no flags.
func anyCase(alternatives string) string {
	var pattern strings.Builder
	for _, r := range alternatives {
		if r == '|' {
			pattern.WriteRune(r)
		} else {
			pattern.WriteString("[" + string(r) + strings.ToUpper(string(r)) + "]")
		}
	}
	return pattern.String()
}

func subject() shape.Rule {
	revision := shape.Text("a commit of 40 or 64 lowercase hexadecimal digits (a branch or a tag can move)", "[0-9a-f]{40}|[0-9a-f]{64}").OrNull()
	digest := shape.Text("a SHA-256 of 64 lowercase hexadecimal digits (see loadline manifest digest)", "[0-9a-f]{64}")
	return shape.Object(
		shape.Required("model_id", words("the model's name"), "Its name where it is published."),
		shape.Required("model_revision", revision, "The commit of the weights; null if they are in no repository."),
		shape.Required("weights_sha256", digest, "The digest of the file or folder of weights."),
		shape.Required("tokenizer_revision", revision, "The commit of the tokenizer; null if it is in no repository."),
		shape.Required("tokenizer_sha256", digest, "The digest of the file that holds the tokenizer."),
		shape.Required("template_sha256", digest.OrNull(), "The digest of the chat template; null if none is applied."),
		shape.Optional("adapter_sha256", digest.OrNull(), "The digest of the adapter, if one is loaded."),
		shape.Required("quantization", words("a name such as none, awq or Q4_K_M"), ""),
		shape.Required("precision", words("a name such as bf16 or fp8"), ""),
	)
}

func workload() shape.Rule {
	tokens := shape.Integer(0, maxTokens)
	return shape.Object(
		shape.Required("dataset", shape.OneOf("random", "prefix_repetition", "sharegpt", "custom", "batch", "text", "trace"), ""),
		shape.Optional("path", line(), "The file of a file dataset, absolute or from the manifest's folder."),
		shape.Optional("file_sha256", shape.Hex(64), "Its digest. Required with path."),
		shape.Optional("chat", shape.Bool(), "Send chat messages instead of prompts."),
		shape.Optional("seed", shape.Integer(math.MinInt64, math.MaxInt64), "Seeds the prompts and the arrivals."),
		shape.Optional("input_len", tokens, "Prompt tokens. Required for made-up prompts."),
		shape.Optional("output_len", tokens, "Output tokens. Required for made-up prompts; 0 takes them from the file."),
		shape.Optional("input_range_ratio", shape.Share(), "A ratio r draws lengths from L(1-r) to L(1+r)."),
		shape.Optional("output_range_ratio", shape.Share(), "Likewise for outputs."),
		shape.Optional("prefix_len", tokens, "Tokens of a shared prefix, on top of input_len."),
		shape.Optional("num_prefixes", tokens, "Prefixes of prefix_repetition."),
		shape.Optional("token_ids", shape.Bool(), "Send made-up prompts as token ids."),
		shape.Optional("ignore_eos", shape.Bool(), "Generate to the output length. Made-up prompts and traces imply it."),
		shape.Optional("in_order", shape.Bool(), "Take a file's prompts from its top."),
		shape.Optional("no_reuse", shape.Bool(), "Never use a row twice in one trial."),
		shape.Optional("context_limit", tokens, "Stands in for the limit that the servers report."),
		shape.Optional("overlong", shape.OneOf("clip", "skip", "send"), "What becomes of a row that exceeds the context: by default clip for a trace, and skip for other files."),
		shape.Optional("untimed", shape.Bool(), "Take only the lengths from a trace."),
		shape.Optional("trace_model", line(), "Keep only the rows of a trace that name this model."),
		shape.Optional("columns", shape.Map(shape.OneOf("time", "input", "output", "blocks"), line()), "A trace's columns, where their names are not usual ones."),
		shape.Optional("time_unit", line(), "The unit of a trace's numeric times, such as s, ms or 500us."),
		shape.Optional("block_size", tokens, "Tokens that one of a trace's hash ids stands for."),
		shape.Optional("lora_modules", shape.List(line(), 0, 1024), "Adapters, one of which each request names."),
		shape.Optional("lora_round_robin", shape.Bool(), "Name them in turn instead of at random."),
		shape.Optional("fields", shape.Map(line(), shape.Anything()), "Merged into every request body: sampling settings and extras."),
	)
}

func load() shape.Rule {
	return shape.Object(
		shape.Required("rates", shape.List(shape.Positive(1e9), 0, 1000), "Requests a second, all different. An empty list lets a search choose them."),
		shape.Required("runs", shape.Integer(1, 1000), "Repeats of each point."),
		shape.Required("num_prompts", shape.Integer(1, maxRequests), "Requests in each measured window."),
		shape.Optional("burstiness", shape.Positive(1e9).Or(shape.OneOf("inf")), `1, the default, is Poisson; "inf" is even.`),
		shape.Optional("max_concurrency", shape.Integer(0, maxRequests), "Above 0, it closes the loop."),
		shape.Optional("probe_rate", shape.Number(0, 1e9), "One-token probes a second."),
		shape.Optional("routing", shape.OneOf("random", "round-robin"), "How requests are dealt to an arm's endpoints. The default is random."),
		shape.Optional("path", shape.Text("a route such as /v1/completions", `/[!-~]{0,200}`), "The default follows workload.chat."),
		shape.Optional("request_timeout_seconds", shape.Number(0.001, dayMillis/1000), "The default is 600."),
	)
}

func protocol() shape.Rule {
	count := shape.Integer(0, maxRequests).OrNull()
	return shape.Object(
		shape.Required("flush", shape.OneOf("auto", "require", "off"), "Whether the prefix cache is flushed before each trial."),
		shape.Optional("order_seed", shape.Integer(math.MinInt64, math.MaxInt64), "Seeds the order of trials."),
		shape.Optional("warmup_prompts", count, "Sized from the measured capacity unless given."),
		shape.Optional("refill_prompts", count, "The lead-in. Sized unless given."),
		shape.Optional("tail_prompts", count, "Sized unless given."),
		shape.Optional("max_lag_ms", shape.Number(0.001, dayMillis), "The limit on p99 client delay. It follows the objectives unless given."),
	)
}

func objectives() shape.Rule {
	limit := shape.Number(0, dayMillis)
	return shape.Object(
		shape.Optional("ttft_ms", limit, "Time to the first token."),
		shape.Optional("tpot_ms", limit, "Time for each output token after the first."),
		shape.Optional("e2el_ms", limit, "Time to the end of the reply."),
		shape.Optional("attainment", shape.Positive(1), "The share of offered requests that must be good at the capacity. The default is 0.9."),
	)
}

func arm() shape.Rule {
	endpoint := shape.Text("an http or https URL without credentials, query or fragment", `https?://[\]\[0-9A-Za-z._:-]{1,300}(/[0-9A-Za-z._~%/+:=,-]{0,500})?`)
	moving := `(.*[:@] *)? *(` + anyCase("latest|main|master|head|nightly|stable|dev|trunk") + `) *`
	build := shape.Text("an image digest, a commit or a release (a name such as latest or main can move)", printable+"{1,1000}").
		Except(shape.Text("", ` *|`+shape.Todo+`|`+moving))
	return shape.Object(
		shape.Required("name", shape.Text("a name of up to 100 characters", printable+"{1,100}").Except(shape.Text("", " *")), ""),
		shape.Required("endpoints", shape.List(endpoint, 1, 1024), "The base URL of each replica."),
		shape.Required("engine", shape.OneOf("vllm", "sglang", "llamacpp", "mlx", "tgi", "transformers", "openai"), "Checked against each endpoint."),
		shape.Optional("version", line(), "Checked against each endpoint, if given."),
		shape.Required("served_model", line().OrNull(), "The model that requests name; null names none. Checked against each endpoint's list."),
		shape.Optional("settings", shape.Map(line(), line()), "Checked against what each endpoint reveals."),
		shape.Required("build", build, "What was run."),
		shape.Required("configuration", words("the server's arguments, or the digest of its configuration"), "How it was run."),
		shape.Required("hardware", words("a description of the hardware, or its digest"), "Arms whose text differs make a system comparison."),
	)
}
