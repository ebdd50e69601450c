package vllm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadline/loadline/loadcore"
)

func TestRandomMMFlagsMeanWhatTheyDoInVLLM(t *testing.T) {
	for want, f := range map[string]mediaFlags{
		"1 1 [{256 256 0.5} {720 1280 0.5}]": {},
		"1 5 [{64 32 1}]":                    {Items: "3", RangeRatio: "0.5", Buckets: "{(64, 32, 1): 1.0, (720, 1280, 16): 0.0,}"},
		"1 3 [{8 8 0.7} {9 9 0.3}]":          {Items: "2", RangeRatio: "0.5", Limit: `{"image": 3, "video": 0}`, Buckets: `{"(9, 9, 1)": 0.3, "(8, 8, 1)": 7e-1}`},
		"0 0 []":                             {Items: "0"},
		"a video of 16 frames":               {Buckets: "{(720, 1280, 16): 0.1}"},
		"(height, width, 1)":                 {Buckets: "{(720, 1280): 1}"},
		"may hold only 1":                    {Items: "2", Limit: `{"image":1}`},
		"from 0 to 1":                        {RangeRatio: "NaN"},
	} {
		var w loadcore.Workload
		_, err := f.apply(&w, true)
		if got := fmt.Sprint(w.Media.MinItems, w.Media.MaxItems, w.Media.Sizes); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("want %s; got %s, %v", want, got, err)
		}
	}
}
