package api

import (
	"strings"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/redact"
)

// MaxMessage is the most bytes of error text that a record keeps.
const MaxMessage = 512

// Message finds the server's words in an error body. A body of unknown shape is its own message.
func Message(body []byte) string {
	var value any
	if jsonio.Unmarshal(body, &value) == nil {
		if message := findMessage(value); message != "" {
			return message
		}
	}
	return strings.TrimSpace(string(body))
}

func findMessage(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case map[string]any:
		for _, key := range []string{"error", "message", "detail", "response"} {
			if message := findMessage(value[key]); message != "" {
				return message
			}
		}
	}
	return ""
}

// Clean returns text as valid UTF-8 of at most MaxMessage bytes, with the secrets hidden.
func Clean(text string, secrets redact.Secrets) string {
	text = secrets.Parts(strings.ToValidUTF8(text[:min(len(text), 8*MaxMessage)], "\uFFFD"))
	if len(text) > MaxMessage {
		text = text[:MaxMessage-len("...")] + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, ""))
}
