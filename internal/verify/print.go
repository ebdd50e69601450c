package verify

import (
	"fmt"
	"io"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/receipt"
)

// Print writes the summary for a person.
func (s *Summary) Print(w io.Writer, path string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "VERIFIED  %s\n\n", plain.Line(path))
	rows := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&text, "%-13s%s\n", label, plain.Line(value))
				label = ""
			}
		}
	}
	if s.Interrupted {
		rows("Run", "unfinished: interrupted or stopped before its last trial, then sealed")
	} else if s.State != "" {
		rows("Run", "finished")
	}
	rows("State", string(s.State))
	rows("Head", s.Head)
	if s.Signer == "" {
		rows("Signature", receipt.Unsigned)
	} else {
		rows("Signature", "Ed25519 "+s.Signer)
	}
	rows("Manifest", s.ManifestSHA256)
	rows("Checked", s.Checked...)
	rows("Not checked", s.Unchecked...)
	_, err := io.WriteString(w, text.String())
	return err
}
