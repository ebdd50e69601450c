package agent

import (
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

func TestRelease1sCoordinatorFindsTheHistogramsThatItWouldMake(t *testing.T) {
	record := loadcore.Record{
		Phase: loadcore.Window, Outcome: loadcore.Completed, E2EL: time.Second, OutputTokens: 4, Gaps: []uint32{5, 900, 5},
		Bursts: 2, Buffered: true, HiddenTokens: 3,
	}
	forRelease1(&record)
	var histograms stats.Histograms
	histograms.Add(&record)
	if gaps, tpots := histograms.Count(stats.ITL), histograms.Count(stats.TPOT); gaps != 3 || tpots != 1 {
		t.Errorf("got %d gaps and %d TPOTs; release 1 counts every gap and every reply", gaps, tpots)
	}
	record.Outcome = loadcore.Runaway
	if forRelease1(&record); record.Outcome != loadcore.StreamError {
		t.Errorf("release 1 does not know the outcome %s", record.Outcome)
	}
}
