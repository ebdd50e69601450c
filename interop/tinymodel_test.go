package interop

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The shape of a 6 MB Llama with random weights. It writes nonsense, but gives
// a real llama-server real work without a download.
const (
	width, feedForward, layers = 128, 384, 4
	heads, kvHeads             = 4, 2
	contextTokens, vocabSize   = 8192, 2560

	wordStart    = "\u2581" // SentencePiece's mark
	chatTemplate = "{% for m in messages %}{{ m['role'] }}: {{ m['content'] }}\n{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)

// GGUF's kinds of token.
const (
	normalToken  int32 = 1
	unknownToken int32 = 2
	controlToken int32 = 3
	byteToken    int32 = 6
)

// tinyModel writes the model and returns its path.
func tinyModel(t *testing.T) string {
	t.Helper()
	pieces, kinds, firstWord := vocabulary()
	scores := make([]float32, vocabSize)
	for i := range scores {
		scores[i] = -float32(i)
	}
	var file gguf
	file.set("general.architecture", "llama")
	file.set("general.name", "tiny-random")
	file.set("general.file_type", uint32(0))
	file.set("llama.context_length", uint32(contextTokens))
	file.set("llama.embedding_length", uint32(width))
	file.set("llama.feed_forward_length", uint32(feedForward))
	file.set("llama.block_count", uint32(layers))
	file.set("llama.attention.head_count", uint32(heads))
	file.set("llama.attention.head_count_kv", uint32(kvHeads))
	file.set("llama.attention.layer_norm_rms_epsilon", float32(1e-5))
	file.set("llama.rope.dimension_count", uint32(width/heads))
	file.set("tokenizer.ggml.model", "llama")
	file.set("tokenizer.ggml.tokens", pieces)
	file.set("tokenizer.ggml.scores", scores)
	file.set("tokenizer.ggml.token_type", kinds)
	file.set("tokenizer.ggml.unknown_token_id", uint32(0))
	file.set("tokenizer.ggml.bos_token_id", uint32(1))
	file.set("tokenizer.ggml.eos_token_id", uint32(2))
	file.set("tokenizer.ggml.add_bos_token", true)
	file.set("tokenizer.chat_template", chatTemplate)
	addWeights(&file, firstWord)

	path := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := os.WriteFile(path, file.bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// vocabulary is special tokens, bytes, characters and then words.
func vocabulary() (pieces []string, kinds []int32, firstWord int) {
	pieces, kinds = []string{"<unk>", "<s>", "</s>"}, []int32{unknownToken, controlToken, controlToken}
	for b := range 256 {
		pieces, kinds = append(pieces, fmt.Sprintf("<0x%02X>", b)), append(kinds, byteToken)
	}
	pieces = append(pieces, wordStart)
	for c := '!'; c <= '~'; c++ {
		pieces = append(pieces, string(c))
	}
	firstWord = len(pieces)
	// SentencePiece merges pairs, so a word can be reached only through its prefixes.
	stems := []string{wordStart}
	for _, letters := range slices.Repeat([]string{"bdfgklmnprstvz", "aeiou"}, 2) {
		var longer []string
		for _, stem := range stems {
			for _, letter := range letters {
				longer = append(longer, stem+string(letter))
			}
		}
		pieces, stems = append(pieces, longer...), longer
	}
	return pieces[:vocabSize], append(kinds, slices.Repeat([]int32{normalToken}, vocabSize-len(kinds))...), firstWord
}

func addWeights(file *gguf, firstWord int) {
	random := rand.New(rand.NewPCG(1, 1))
	noise := func(n int, scale float32) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = (random.Float32()*2 - 1) * scale
		}
		return values
	}
	// Channel 0 is a constant that the output layer turns against all but words,
	// so that a reply is printable and never ends early.
	embedding, output := noise(vocabSize*width, 1), noise(vocabSize*width, 0.2)
	clear(output[:firstWord*width])
	for token := range vocabSize {
		embedding[token*width], output[token*width] = 4, 0
		if token < firstWord {
			output[token*width] = -10
		}
	}
	ones := slices.Repeat([]float32{1}, width)
	file.add("token_embd", embedding, width, vocabSize)
	file.add("output_norm", ones, width)
	file.add("output", output, width, vocabSize)

	const kv = width / heads * kvHeads
	for layer := range layers {
		block := fmt.Sprintf("blk.%d.", layer)
		matrix := func(name string, columns, rows int) { file.add(block+name, noise(columns*rows, 0.08), columns, rows) }
		file.add(block+"attn_norm", ones, width)
		file.add(block+"ffn_norm", ones, width)
		matrix("attn_q", width, width)
		matrix("attn_k", width, kv)
		matrix("attn_v", width, kv)
		matrix("attn_output", width, width)
		matrix("ffn_gate", width, feedForward)
		matrix("ffn_up", width, feedForward)
		matrix("ffn_down", feedForward, width)
	}
}

// gguf builds a version 3 file of 32-bit tensors.
type gguf struct {
	keys, tensors             uint64
	metadata, directory, data []byte
}

func (g *gguf) set(key string, value any) {
	const uint32Type, int32Type, float32Type, boolType, stringType, arrayType uint32 = 4, 5, 6, 7, 8, 9
	var head []any
	switch v := value.(type) {
	case uint32:
		head = []any{uint32Type}
	case float32:
		head = []any{float32Type}
	case bool:
		head = []any{boolType}
	case string:
		head = []any{stringType}
	case []int32:
		head = []any{arrayType, int32Type, uint64(len(v))}
	case []float32:
		head = []any{arrayType, float32Type, uint64(len(v))}
	case []string:
		head = []any{arrayType, stringType, uint64(len(v))}
	}
	g.keys++
	g.metadata = put(put(put(g.metadata, key), head...), value)
}

// add appends a tensor, whose shape is given innermost first.
func (g *gguf) add(name string, values []float32, shape ...int) {
	const float32Tensor uint32 = 0
	g.tensors++
	g.directory = put(g.directory, name+".weight", uint32(len(shape)))
	for _, size := range shape {
		g.directory = put(g.directory, uint64(size))
	}
	g.directory = put(g.directory, float32Tensor, uint64(len(g.data)))
	g.data = aligned(put(g.data, values))
}

func (g *gguf) bytes() []byte {
	head := put([]byte("GGUF"), uint32(3), g.tensors, g.keys, g.metadata, g.directory)
	return append(aligned(head), g.data...)
}

func aligned(data []byte) []byte { return append(data, make([]byte, -len(data)&31)...) }

// put appends little-endian values, and strings after their lengths.
func put(data []byte, values ...any) []byte {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			data = append(put(data, uint64(len(v))), v...)
		case []string:
			for _, text := range v {
				data = put(data, text)
			}
		default:
			data, _ = binary.Append(data, binary.LittleEndian, v) // every caller passes a fixed size
		}
	}
	return data
}
