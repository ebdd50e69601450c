package loadcore

// Workload says which requests to send. With a salt it fixes every body byte
// but the served model's name.
type Workload struct {
	// Dataset is random, prefix_repetition, sharegpt, custom, batch, text or trace.
	Dataset string `json:"dataset"`
	// Path is the file of a file dataset, or a pattern for several, and FileSHA256 the digest of its bytes.
	Path       string `json:"path,omitempty"`
	FileSHA256 string `json:"file_sha256,omitempty"`
	// Encoding names that of a file which is not Unicode, such as gbk.
	Encoding string `json:"encoding,omitempty"`
	// Reading is the version of the file reader, where the first gives other requests. With a FileSHA256
	// and no Reading a file is read as release 1 read it, so that a stored workload keeps its bodies.
	Reading int `json:"reading,omitzero"`
	// Chat selects the body of /v1/chat/completions over that of /v1/completions.
	Chat bool `json:"chat"`
	// API names any other route, as --backend does. Chat then says whether its prompts are messages.
	API  string `json:"api,omitempty"`
	Seed int64  `json:"seed"`

	// Lengths are in tokens. For a file dataset, an OutputLen of 0 takes it from the file.
	InputLen  int `json:"input_len"`
	OutputLen int `json:"output_len"`
	// A range ratio r draws lengths uniformly from L(1-r) to L(1+r).
	InputRangeRatio  float64 `json:"input_range_ratio"`
	OutputRangeRatio float64 `json:"output_range_ratio"`
	// RangeStyle "inferencex" makes a ratio r draw from rL to L instead. It is empty or "vllm" otherwise.
	RangeStyle string `json:"range_style,omitempty"`
	// PrefixLen tokens, shared between requests, come on top of InputLen.
	PrefixLen int `json:"prefix_len"`
	// NumPrefixes is how many different prefixes prefix_repetition uses.
	NumPrefixes int `json:"num_prefixes,omitzero"`
	// TokenIDs sends made-up prompts as token ids instead of text.
	TokenIDs  bool `json:"token_ids"`
	IgnoreEOS bool `json:"ignore_eos"`

	// InOrder takes a file's prompts from its top instead of shuffling them.
	InOrder bool `json:"in_order,omitzero"`
	// NoReuse refuses to draw more requests than the file has rows.
	NoReuse bool `json:"no_reuse,omitzero"`
	// ContextLimit, in tokens, stands in for the limit that the servers report.
	ContextLimit int `json:"context_limit,omitzero"`
	// Overlong says what becomes of a request that exceeds the context: clip, skip or send.
	// If it is empty, a trace's is clipped, a file's prompt is skipped and a made-up one is refused.
	Overlong string `json:"overlong,omitempty"`
	// Untimed takes only the lengths from a trace, and leaves the arrivals to the schedule.
	Untimed bool `json:"untimed,omitzero"`
	// TraceModel keeps only the rows of a trace whose model column holds this name.
	TraceModel string `json:"trace_model,omitempty"`
	// Columns names a trace's time, input, output or blocks column, where the name is not a usual one.
	Columns map[string]string `json:"columns,omitempty"`
	// TimeUnit is that of a trace's numeric times, such as s, ms or 500us. If it is empty, it is detected.
	TimeUnit string `json:"time_unit,omitempty"`
	// BlockSize is the tokens that one of a trace's hash ids stands for. If it is 0, it is detected.
	BlockSize int `json:"block_size,omitzero"`

	// Turns makes each arrival a session of so many turns: "4", "2-6", or "all" of a file's.
	Turns string `json:"turns,omitempty"`
	// ThinkTime is the pause before each later turn: "2s", "1s-5s", or "exp:2s" for exponential ones of that mean.
	// If it is empty, a trace keeps its own pauses. MaxThinkTime, such as "10s", caps every one.
	ThinkTime    string `json:"think_time,omitempty"`
	MaxThinkTime string `json:"max_think_time,omitempty"`

	// LoRAModules are adapters, one of which each request names as its model:
	// each in turn with LoRARoundRobin, else at random.
	LoRAModules    []string `json:"lora_modules,omitempty"`
	LoRARoundRobin bool     `json:"lora_round_robin,omitzero"`

	// BatchSize is the prompts in one request for embeddings, or the documents in one for a rerank. 0 means 1.
	BatchSize int `json:"batch_size,omitzero"`
	// QueryLen is the part of InputLen that a made-up rerank query takes. 0 means half.
	QueryLen int   `json:"query_len,omitzero"`
	Media    Media `json:"media,omitzero"`

	// Fields is a JSON object merged into every body: sampling settings and extras.
	Fields string `json:"fields,omitempty"`
}

// Media is the images and audio of each request. Made-up ones are new in every request.
type Media struct {
	// A request holds from MinItems to MaxItems, each of which is one of the files or an image of one of the Sizes.
	MinItems int         `json:"min_items,omitzero"`
	MaxItems int         `json:"max_items,omitzero"`
	Sizes    []ImageSize `json:"sizes,omitempty"`
	// Path is a file, or a folder of them, and SHA256 a digest of their bytes.
	Path   string `json:"path,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// AudioSeconds, unless 0, adds a made-up clip of that length.
	AudioSeconds float64 `json:"audio_seconds,omitzero"`
}

// ImageSize is in pixels. Its Weight, among those of the other sizes, is how often it is drawn.
type ImageSize struct {
	Height int     `json:"height"`
	Width  int     `json:"width"`
	Weight float64 `json:"weight"`
}
