package workload

// Fit is what was learnt from the servers to make a workload suit them. It is
// stored in the plan, so that an arm added later gets the same bytes.
type Fit struct {
	// Lexicon makes text of an exact token count.
	Lexicon Lexicon `json:"lexicon"`
	// Omit lists body fields that are left out because some arm refuses them.
	Omit []string `json:"omit"`
	// ContextLimit is the smallest context among the arms, in tokens; 0 if unknown.
	ContextLimit int `json:"context_limit"`
	// VocabSize bounds token ids; 0 if unknown.
	VocabSize int `json:"vocab_size"`
}

// Lexicon is a set of words whose cost in tokens was measured on a server.
type Lexicon struct {
	Words []string `json:"words"`
	// Overhead is the tokens that the server adds to a prompt: BOS, a chat template.
	Overhead int `json:"overhead"`
	// BytesPerToken is set where no word costs exactly one token. Text is then cut to length by bytes.
	BytesPerToken float64 `json:"bytes_per_token,omitzero"`
	// Guessed says that no server confirmed the cost of the words.
	Guessed bool `json:"guessed,omitzero"`
}
