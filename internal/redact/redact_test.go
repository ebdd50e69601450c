package redact

import (
	"net/http"
	"testing"
)

func TestEverySpellingOfASecretIsReplaced(t *testing.T) {
	for _, c := range []struct{ name, value, text, want string }{
		{"Authorization", "Bearer sk-1/2", "bad key sk-1/2, or sk-1%2F2", "bad key [redacted], or [redacted]"},
		{"Authorization", "Basic bWU6aHVudGVyMg==", "me:hunter2", "me:[redacted]"},
		{"Ocp-Subscription", "0123456789", "no 0123456789", "no [redacted]"},
		{"Authorization", "Bearer t", "length", "length"},
	} {
		secrets := Of(http.Header{c.name: {c.value}})
		if whole, parts := secrets.Whole(c.text), secrets.Parts(c.text); whole != c.want || parts != c.want {
			t.Errorf("%s: got %q and %q, want %q", c.value, whole, parts, c.want)
		}
	}
}
