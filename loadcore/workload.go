package loadcore

// Workload says which requests to send. With a salt it fixes every body byte
// but the served model's name.
type Workload struct {
	// Dataset is random, prefix_repetition, sharegpt, custom, batch, text or trace.
	Dataset string `json:"dataset"`
	// Path is the file of a file dataset, and FileSHA256 the digest of its bytes.
	Path       string `json:"path,omitempty"`
	FileSHA256 string `json:"file_sha256,omitempty"`
	// Chat selects the body of /v1/chat/completions over that of /v1/completions.
	Chat bool  `json:"chat"`
	Seed int64 `json:"seed"`

	// Lengths are in tokens. For a file dataset, an OutputLen of 0 takes it from the file.
	InputLen  int `json:"input_len"`
	OutputLen int `json:"output_len"`
	// A range ratio r draws lengths uniformly from L(1-r) to L(1+r).
	InputRangeRatio  float64 `json:"input_range_ratio"`
	OutputRangeRatio float64 `json:"output_range_ratio"`
	// PrefixLen tokens, shared between requests, come on top of InputLen.
	PrefixLen int `json:"prefix_len"`
	// NumPrefixes is how many different prefixes prefix_repetition uses.
	NumPrefixes int `json:"num_prefixes,omitzero"`
	// TokenIDs sends made-up prompts as token ids instead of text.
	TokenIDs  bool `json:"token_ids"`
	IgnoreEOS bool `json:"ignore_eos"`

	// Fields is a JSON object merged into every body: sampling settings and extras.
	Fields string `json:"fields,omitempty"`
}
