package main

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/engine"
)

// parseArm reads NAME=URL[,URL]. An arm without a name takes that of its first host.
func parseArm(text string) (coordinator.Arm, error) {
	name, urls, named := strings.Cut(text, "=")
	if !named || strings.Contains(name, "://") {
		name, urls = "", text
	}
	arm := coordinator.Arm{Name: name, Endpoints: splitList(urls)}
	if name != "" {
		return arm, nil
	}
	base, err := engine.ParseBaseURL(append(arm.Endpoints, "")[0])
	if err != nil {
		return arm, err
	}
	address, err := url.Parse(base)
	if err != nil {
		return arm, err
	}
	arm.Name = address.Host
	return arm, nil
}

// assign gives each arm its own value, written ARM=VALUE, or else the one that names no arm.
func assign(arms []coordinator.Arm, flag string, values []string, field func(*coordinator.Arm) *string) error {
	if len(values) > 0 && len(arms) == 0 {
		return fmt.Errorf("%s needs the --arm that it is for", flag)
	}
	shared := ""
	for _, text := range values {
		name, value, paired := strings.Cut(text, "=")
		switch i := slices.IndexFunc(arms, func(a coordinator.Arm) bool { return a.Name == name }); {
		case paired && i >= 0:
			*field(&arms[i]) = value
		case paired:
			return fmt.Errorf("%s %s names no --arm of this command", flag, text)
		case shared != "" && shared != text:
			return fmt.Errorf("%s is both %s and %s; write ARM=NAME to give each arm its own", flag, shared, text)
		default:
			shared = text
		}
	}
	for i := range arms {
		*field(&arms[i]) = cmp.Or(*field(&arms[i]), shared)
	}
	return nil
}
