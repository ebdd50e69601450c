package launch

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/redact"
)

// keyName matches the flags and variables that hold a key, and not those that count tokens.
var keyName = regexp.MustCompile(`(?i)^-hft$|^[\w-]*(key|keys|token|secret|password|passwd)$`)

// hideKeys returns the words with each key replaced, and the keys. A flag may take several, as vLLM's --api-key does.
func hideKeys(words []string) (hidden, keys []string) {
	afterFlag := false
	for _, word := range words {
		name, value, paired := strings.Cut(word, "=")
		switch {
		case afterFlag && !strings.HasPrefix(word, "-") && isKey(word):
			keys, word = append(keys, word), redact.Mark
		case paired && keyName.MatchString(name) && isKey(value):
			keys, word, afterFlag = append(keys, value), name+"="+redact.Mark, false
		default:
			afterFlag = strings.HasPrefix(word, "-") && keyName.MatchString(word)
		}
		hidden = append(hidden, word)
	}
	return hidden, keys
}

// isKey passes over a count, such as that of --max-prefill-token.
func isKey(value string) bool { return len(value) > 7 || strings.Trim(value, "0123456789") != "" }

// keysOf finds the keys that an engine is given, and so may repeat in its log.
func keysOf(c command, environment []string) redact.Secrets {
	_, keys := hideKeys(slices.Concat(environment, c.words()))
	return redact.Of(http.Header{"Key": keys}).With(c.words()...)
}

// shown is the command with no key in it.
func (c command) shown(secrets redact.Secrets) string {
	words, _ := hideKeys(c.words())
	for i, word := range words {
		words[i] = secrets.Text(word)
	}
	return command{words[:len(c.Env)], words[len(c.Env):]}.String()
}
