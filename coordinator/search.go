package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sizing"
	"github.com/loadline/loadline/internal/sizing/search"
	"github.com/loadline/loadline/internal/spec"
)

// errClientLimit ends a search that has outrun the agents.
var errClientLimit = errors.New("the agents cannot keep the rate")

// search finds each arm's knee and lays one grid of rates around them all.
func (s *session) search(ctx context.Context) error {
	s.plan.Protocol.Searched = true
	s.fitSearch()
	if err := s.storePlan(); err != nil {
		return err
	}
	s.tracker.expect("search", 0, nil)
	var brackets []search.Bracket
	outrun := false // the agents gave out before some engine did
	for i, arm := range s.arms {
		start := 0.0
		for _, size := range s.plan.Protocol.Sizing {
			if size.Arm == arm.Name || start == 0 {
				start = size.Throughput
			}
		}
		share := searchShare * float64(i+1) / float64(len(s.arms))
		config := search.Config{Attainment: s.plan.Attainment, Requests: s.plan.Load.NumPrompts}
		bracket, err := search.Find(start, config, func(rate float64, requests int) (search.Finding, error) {
			return s.tryRate(ctx, arm, rate, requests, share)
		})
		if errors.Is(err, errClientLimit) && bracket.Pass > 0 {
			outrun = outrun || bracket.Fail == 0
			s.plan.Warnings = append(s.plan.Warnings, "the search for the knee of "+arm.Name+" stopped where the agents could not keep the rate; add agents to go higher")
		} else if err != nil {
			return err
		}
		brackets = append(brackets, bracket)
	}
	s.layGrid(brackets, outrun)
	s.fitGrid(brackets)
	s.display.Printf("rates chosen: %s, with windows of %d requests", rateList(s.plan.Load.Rates), s.plan.Load.NumPrompts)
	return nil
}

// layGrid puts what the search found into the plan. brackets are in the order of the arms.
func (s *session) layGrid(brackets []search.Bracket, outrun bool) {
	sizes, kept := s.plan.Protocol.Sizing, 0.0
	for i, b := range brackets {
		kept = max(kept, b.Pass, b.Fail)
		// A burst understates a server that chokes on many connections at once, which would shorten the lead-ins at its knee.
		if j := slices.IndexFunc(sizes, func(size spec.Sizing) bool { return size.Arm == s.arms[i].Name }); j >= 0 {
			sizes[j].Throughput = max(sizes[j].Throughput, b.Pass)
		}
	}
	for _, rate := range search.Grid(brackets) {
		if !outrun || rate <= kept {
			s.plan.Load.Rates = append(s.plan.Load.Rates, spec.Number(rate))
		}
	}
}

func rateList(rates []spec.Number) string {
	words := make([]string, len(rates))
	for i, rate := range rates {
		words[i] = rate.String()
	}
	return strings.Join(words, " ")
}

// tryRate runs one search trial, or reads it back if an interrupted sweep already ran it.
func (s *session) tryRate(ctx context.Context, arm *preflight.Target, rate float64, requests int, share float64) (search.Finding, error) {
	j := s.job(result.Trial{Arm: arm.Name, Rate: spec.Number(rate), Run: 1, Purpose: result.Search})
	j.window = requests
	trial, err := s.storedTrial(j.Trial)
	if err == nil && trial == nil {
		expected := sizing.TrialTime(s.plan, arm.Name, rate, requests)
		if !s.affords(expected, share) {
			return search.Finding{}, search.ErrBudget
		}
		s.tracker.next(j)
		trial, err = s.persist(ctx, j, expected)
	}
	switch {
	case err != nil:
		return search.Finding{}, err
	case trial.State == result.Measured:
		return search.Finding{Attainment: *trial.Attainment, Growing: trial.Growing}, nil
	case trial.State == result.Failed && trial.Offered > 0:
		// Overload may be what broke it. If it stays broken, the next readiness check ends the search.
		return search.Finding{}, nil
	case trial.ClientLimited:
		return search.Finding{}, fmt.Errorf("searching %s at %v/s, %w: %s", arm.Name, rate, errClientLimit, strings.Join(trial.Reasons, "; "))
	default:
		return search.Finding{}, result.Errorf(trial.State, "searching %s at %v/s: %s", arm.Name, rate, strings.Join(trial.Reasons, "; "))
	}
}

func (s *session) storedTrial(trial result.Trial) (*analysis.Trial, error) {
	folder := s.writer.Folder()
	for _, a := range attemptsAt(folder.Attempts, trial) {
		if a.Verdict.State != result.Measured {
			continue
		}
		histograms, err := folder.Histograms(&a)
		if err != nil {
			return nil, err
		}
		return s.scorer.Judge(s.plan, &a, folder.Records(&a), histograms, nil)
	}
	return nil, nil
}
