package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/result"
)

// keyFlags give the keys and headers that go to the engines.
type keyFlags struct {
	APIKey    string   `name:"api-key" placeholder:"KEY" help:"The engine's API key. OPENAI_API_KEY keeps it out of the process list."`
	Header    []string `type:"pairs" placeholder:"KEY=VALUE" help:"Headers for every request, also as 'Key: value'. They are never stored."`
	ArmKey    []string `type:"pairs" placeholder:"ARM=ENV_NAME" help:"The variable that holds one arm's own API key."`
	ArmHeader []string `type:"pairs" placeholder:"ARM=KEY:VALUE" help:"Headers for one arm alone."`
}

// headers reads those of every request, and each arm's own. No error quotes a flag's text, which may be a key.
func (f *keyFlags) headers(getenv func(string) string) (shared http.Header, own map[string]http.Header, err error) {
	shared, own = http.Header{}, map[string]http.Header{}
	of := func(arm string) http.Header {
		if own[arm] == nil {
			own[arm] = http.Header{}
		}
		return own[arm]
	}
	if key := strings.TrimSpace(cmp.Or(f.APIKey, getenv("OPENAI_API_KEY"))); key != "" && !setHeader(shared, "Authorization: Bearer "+key) {
		return nil, nil, errors.New("the API key holds a control character")
	}
	for i, text := range f.Header {
		if !setHeader(shared, text) {
			return nil, nil, fmt.Errorf("--header number %d is not a valid KEY=VALUE", i+1)
		}
	}
	for i, text := range f.ArmKey {
		arm, variable, paired := strings.Cut(text, "=")
		if !paired {
			return nil, nil, fmt.Errorf("--arm-key number %d is not ARM=ENV_NAME", i+1)
		}
		key := strings.TrimSpace(getenv(variable))
		if key == "" {
			return nil, nil, result.Errorf(result.Blocked, "the variable that --arm-key names for %.40s is not set; give the variable's name, not the key, and export it", arm)
		}
		if !setHeader(of(arm), "Authorization: Bearer "+key) {
			return nil, nil, fmt.Errorf("the API key of %.40s holds a control character", arm)
		}
	}
	for i, text := range f.ArmHeader {
		if arm, header, _ := strings.Cut(text, "="); !setHeader(of(arm), header) {
			return nil, nil, fmt.Errorf("--arm-header number %d is not a valid ARM=KEY:VALUE", i+1)
		}
	}
	return shared, own, nil
}

// setHeader reads KEY=VALUE or KEY: VALUE, and reports whether it is valid. A name can hold neither sign.
func setHeader(header http.Header, text string) bool {
	i := strings.IndexAny(text, "=:")
	if i < 0 {
		return false
	}
	name, value := strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
	header.Set(name, value)
	return httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
}
