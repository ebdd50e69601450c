package report

import "github.com/loadline/loadline/internal/analysis"

// Word puts a report's findings into sentences.
func Word(*analysis.Report) {}
