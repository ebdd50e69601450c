package store_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

func TestTheManualNamesEveryStoredKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/result-format.md")
	must(t, err)
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		// The manifest's schema describes the workload.
		if of.Kind() != reflect.Struct || of == reflect.TypeFor[loadcore.Workload]() {
			return
		}
		for field := range of.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			named := func(before, after string) bool { return strings.Contains(string(manual), before+key+after) }
			if key != "" && key != "-" && !named("`", "`") && !named(".", "`") && !named("`", ".") {
				t.Errorf("docs/result-format.md does not name %q of %v", key, of)
			}
			if field.IsExported() {
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[struct {
		Plan    spec.Spec
		Attempt result.Attempt
		Entry   result.Entry
		Sample  result.Sample
		Record  loadcore.Record
	}]())
}
