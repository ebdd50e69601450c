package reply

import (
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/jsonio"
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
		for _, key := range []string{"error", "message", "detail"} {
			if message := findMessage(value[key]); message != "" {
				return message
			}
		}
	}
	return ""
}

// Secrets are header values that must not reach a record, even if the server repeats them.
type Secrets []string

// SecretsOf picks out the headers that may hold a credential.
func SecretsOf(header http.Header) Secrets {
	var secrets Secrets
	for name, values := range header {
		if !slices.ContainsFunc([]string{"auth", "key", "token", "secret", "cookie", "password"}, func(word string) bool {
			return strings.Contains(strings.ToLower(name), word)
		}) {
			continue
		}
		for _, value := range values {
			// After a scheme such as Bearer. A credential of a letter or two would blot out ordinary words.
			if scheme, credential, _ := strings.Cut(value, " "); !strings.Contains(scheme, "=") && len(strings.TrimSpace(credential)) >= 4 {
				value = credential
			}
			if value = strings.TrimSpace(value); value != "" {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// Clean returns text as valid UTF-8 of at most MaxMessage bytes, with the secrets hidden.
func (s Secrets) Clean(text string) string {
	text = s.Hide(strings.ToValidUTF8(text[:min(len(text), 8*MaxMessage)], "\uFFFD"))
	if len(text) > MaxMessage {
		text = text[:MaxMessage-len("...")] + "..."
	}
	return strings.Clone(strings.ToValidUTF8(text, ""))
}

// Hide replaces every stretch of a secret, since servers also repeat keys cut short or escaped.
func (s Secrets) Hide(text string) string {
	const stretch = 8
	var hidden []bool
	for _, secret := range s {
		width := min(stretch, len(secret))
		for i := 0; i+width <= len(text); i++ {
			if !strings.Contains(secret, text[i:i+width]) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for j := range width {
				hidden[i+j] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString("[redacted]")
		}
	}
	return out.String()
}
