package stats_test

import (
	"fmt"
	"time"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

func ExampleObjectives_Good() {
	objectives, err := stats.ParseObjectives([]string{"ttft:500", "tpot:50"})
	if err != nil {
		fmt.Println(err)
		return
	}
	record := loadcore.Record{Outcome: loadcore.Completed, TTFT: 200 * time.Millisecond, E2EL: 800 * time.Millisecond, OutputTokens: 11}
	fmt.Println(objectives.Good(&record)) // 60 ms a token
	// Output: false
}

func ExamplePercentile() {
	fmt.Println(stats.Percentile([]float64{10, 20, 40}, 75))
	// Output: 30
}

func ExampleHistograms() {
	var h stats.Histograms
	h.Add(&loadcore.Record{Phase: loadcore.Window, Outcome: loadcore.Completed, Gaps: []uint32{900, 1000, 1500}})
	fmt.Println(h.Count(stats.ITL), h.Percentile(stats.ITL, 50), h.Max(stats.ITL))
	// Output: 3 1ms 1.5ms
}
