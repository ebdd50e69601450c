package store

import (
	"math/rand"
	"reflect"
	"strings"
	"testing"
	"testing/quick"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/loadcore"
)

func TestARecordIsWrittenAsReflectionWouldWriteIt(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for i := range 300 {
		made, _ := quick.Value(reflect.TypeFor[loadcore.Record](), random)
		for _, field := range made.Fields() {
			if random.Intn(3) == 0 {
				field.SetZero()
			}
		}
		r := made.Interface().(loadcore.Record)
		if i%2 == 0 {
			r.Error, r.Text, r.Units = "key \xff\"<\n\u2028", r.Text+"key", 1/float64(i*i*i*i+1)
		}
		hide := func(text string) string { return strings.ToUpper(strings.ReplaceAll(text, "key", "hidden")) }
		if i%3 == 0 {
			hide = func(text string) string { return text }
		}
		want, err := json.Marshal(row[loadcore.Record]{Seq: i, Value: &r}, rewriting(hide))
		if got := appendRecord(nil, i, &r, hide); err != nil || string(got) != string(want)+"\n" {
			t.Fatalf("got\n%swant\n%s\nerror %v", got, want, err)
		}
	}
}
