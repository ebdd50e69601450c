package analysis_test

import (
	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
)

// The tests read findings as users do, so that they also hold each sentence to the values that it is given.
func init() { analysis.Word = report.Word }
