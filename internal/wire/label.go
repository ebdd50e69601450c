package wire

import (
	"fmt"
	"regexp"
)

const mostLabels = 64

var label = regexp.MustCompile(`^[\w./-]{1,63}=[\w./:+-]{1,253}$`)

// CheckLabels holds an agent's labels, or those that a run selects by, to KEY=VALUE.
func CheckLabels(labels []string) error {
	if len(labels) > mostLabels {
		return fmt.Errorf("there are %d labels, and the limit is %d", len(labels), mostLabels)
	}
	for _, text := range labels {
		if !label.MatchString(text) {
			return fmt.Errorf("the label %.80q is not KEY=VALUE in letters, digits and ./-_, such as zone=a", text)
		}
	}
	return nil
}
