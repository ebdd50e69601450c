package main

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func TestHeadersAreReadInEitherSpellingAndKeptApartByArm(t *testing.T) {
	flags := keyFlags{Header: []string{"A=b:c", "X-Team: d=e"}, ArmKey: []string{"gw=GW_KEY"}, ArmHeader: []string{"gw=X-Route:blue"}}
	shared, own, err := flags.headers(func(name string) string { return map[string]string{"GW_KEY": "k-123456"}[name] })
	if want := (http.Header{"A": {"b:c"}, "X-Team": {"d=e"}}); err != nil || !reflect.DeepEqual(shared, want) {
		t.Errorf("shared headers %v, %v", shared, err)
	}
	if want := map[string]http.Header{"gw": {"Authorization": {"Bearer k-123456"}, "X-Route": {"blue"}}}; !reflect.DeepEqual(own, want) {
		t.Errorf("own headers %v", own)
	}
}

func TestAKeyTypedInPlaceOfItsVariableIsNotRepeated(t *testing.T) {
	for _, text := range []string{"gw=sk-live-123456", "sk-live-123456"} {
		_, _, err := (&keyFlags{ArmKey: []string{text}}).headers(func(string) string { return "" })
		if err == nil || strings.Contains(err.Error(), "sk-live") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
