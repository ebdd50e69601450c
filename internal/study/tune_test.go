package study

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/launch"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// settings starts engines in memory. One whose name begins with "broken" ends at once.
type settings struct {
	t       *testing.T
	m       *memory
	program string
	starts  []string
	// die ends the engine that is running; nil if none is.
	die func()
	// started, unless nil, is called after each start.
	started func()
}

func (s *settings) Command(arm, url string) string { return s.program + " " + arm + " " + url }

func (s *settings) Start(_ context.Context, arm string) (*launch.Engine, error) {
	if s.die != nil {
		s.t.Errorf("%s was started while another engine ran", arm)
	}
	ended, exit := make(chan struct{}), ""
	s.starts, s.m.down = append(s.starts, arm), false
	s.die = func() {
		s.m.down, exit = true, "exit status 1"
		close(ended)
	}
	if strings.HasPrefix(arm, "broken") {
		s.die()
	}
	if s.started != nil {
		s.started()
	}
	return &launch.Engine{URL: "http://" + arm, Ended: ended, Stop: func() (string, []string) {
		s.die = nil
		return exit, []string{"last words of " + arm}
	}}, nil
}

func tuneInMemory(t *testing.T, test func(t *testing.T, s *settings, o Options)) {
	t.Helper()
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.service["http://twin"], m.service["http://slower"] = m.service["http://slow"], 70*time.Millisecond
		s := &settings{t: t, m: m, program: "serve"}
		o.Launcher, o.ReadyTimeout = s, time.Hour
		if test(t, s, o); s.die != nil {
			t.Error("an engine was left running")
		}
	})
}

func askTune(arms ...string) Request {
	r := ask(spec.Tune, nil, arms...)
	r.Goal.Precision = 0.1
	return r
}

func TestTuneFindsTheBestMeasuresItAfreshAndGoesOnPastFailures(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		s.m.before = func(load fleet.Trial) {
			if strings.HasPrefix(load.ID, "fast/estimate/step-3") {
				s.die()
			}
		}
		ended := s.m.mustRun(t, askTune("broken", "slow", "fast", "slower"), o)
		r, truth := ended.Report, slowCapacity()
		if e := r.Tuning.Fresh; r.State != result.Measured || r.Tuning.Winner != "slow" || len(r.Tuning.Tied) > 0 || e != r.Arms[1].Estimate || e.Low > truth || *e.High < truth {
			t.Fatalf("it is %s %q, with %+v and %+v; the truth is %v", r.State, r.Reasons, r.Tuning, e, truth)
		}
		if want := []string{"broken", "slow", "fast", "slower", "slow"}; !slices.Equal(s.starts, want) {
			t.Errorf("it started %q", s.starts)
		}
		checkFresh(t, &r.Arms[1])
		if died := r.Arms[2]; died.State != result.Failed || died.Estimate != nil {
			t.Errorf("the engine that died is %s, with %+v", died.State, died.Estimate)
		}
		for _, format := range []string{"text", "markdown", "html", "json"} {
			var out strings.Builder
			err := report.WriteAll(&out, format, []report.Source{ended.Source}, report.Options{})
			for _, want := range []string{"serve slow http://slow", "last words of broken", "last words of fast", "ended before it was ready (exit status 1)", "ended in a trial", "fresh"} {
				if err != nil || !strings.Contains(out.String(), want) {
					t.Errorf("the %s report lacks %q: %v", format, want, err)
				}
			}
		}
	})
}

func checkFresh(t *testing.T, winner *analysis.Arm) {
	t.Helper()
	fresh, loads := 0, map[string]result.Purpose{}
	for _, p := range winner.Points {
		for _, trial := range p.Trials {
			if trial.Purpose == result.Confirm {
				fresh += trial.Offered
			}
			if other, seen := loads[trial.WorkloadSHA256]; seen {
				t.Errorf("a trial to %s had the load of one to %s", trial.Purpose, other)
			}
			loads[trial.WorkloadSHA256] = trial.Purpose
		}
	}
	if winner.Estimate.Requests != fresh {
		t.Errorf("the winner's figure rests on %d requests, and %d were fresh", winner.Estimate.Requests, fresh)
	}
}

func TestTuneCallsEqualSettingsTied(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		got := s.m.mustRun(t, askTune("slow", "slower", "twin"), o).Report.Tuning
		if first := slices.Sorted(slices.Values(append(got.Tied, got.Winner))); !slices.Equal(first, []string{"slow", "twin"}) {
			t.Errorf("%s won, tied with %q", got.Winner, got.Tied)
		}
	})
}

func TestTuneResumesOnlyWithItsOwnCommand(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		ctx, interrupt := context.WithCancel(t.Context())
		s.m.before = func(load fleet.Trial) {
			if strings.HasPrefix(load.ID, "slow/confirm/step-2") {
				interrupt()
			}
		}
		ended, err := s.m.run(ctx, askTune("slow", "slower"), o)
		if r := ended.Report; !errors.Is(err, context.Canceled) || s.die != nil || r.Standing != "UNFINISHED" || r.Tuning.Fresh != nil {
			t.Fatalf("after an interrupt it is %s, with %+v: %v", r.Standing, r.Tuning, err)
		}
		s.starts, s.m.before = nil, nil
		refused := func(want string, request Request, o Options) {
			if _, err := s.m.run(t.Context(), request, o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("it gives %v, and not %q", err, want)
			}
		}
		refused("only `loadline tune --launch`", askTune(), Options{Dir: o.Dir})
		refused("also holds the setting slower", askTune("slow"), o)
		refused("with another command", askTune("slow", "slower"), Options{Dir: o.Dir, Launcher: &settings{program: "other"}})

		ended = s.m.mustRun(t, askTune("slow", "slower"), o)
		again := s.m.mustRun(t, askTune("slow", "slower"), o)
		if ended.Report.Tuning.Fresh == nil || again.Head != ended.Head || !slices.Equal(s.starts, []string{"slow"}) {
			t.Errorf("two resumes started %q, and gave %+v", s.starts, ended.Report.Tuning)
		}
		if got := s.m.mustRun(t, askTune("slow", "slower", "fast"), o).Report.Tuning; got.Winner != "fast" || got.Fresh == nil {
			t.Errorf("with a better setting added it gives %+v", got)
		}
	})
}

func TestTuneSharesItsBudget(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		began := time.Now()
		o.TimeBudget = 2 * time.Minute
		r := s.m.mustRun(t, ask(spec.Tune, nil, "slower", "slow", "twin"), o).Report
		if took := time.Since(began); took > o.TimeBudget || len(r.Comparison.Ranking) != 3 || r.Tuning.Winner == "slower" || r.Tuning.Fresh == nil {
			t.Errorf("after %v it gives %+v and %+v", took, r.Tuning, r.Comparison.Ranking)
		}
	})
}

func TestTuneDoesNotWaitForAnEngineThatStopsAnswering(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		began := time.Now()
		s.m.before = func(load fleet.Trial) { s.m.down = strings.HasPrefix(load.ID, "fast/estimate/step-2") }
		ended, _ := s.m.run(t.Context(), askTune("fast"), o)
		if setting := ended.Report.Arms[0].Setting; !strings.Contains(setting.Failure, "does not answer") || len(setting.Log) == 0 || time.Since(began) > time.Minute {
			t.Errorf("after %v it gives %+v", time.Since(began), setting)
		}
	})
}

func TestATuneWhoseEverySettingFailsHasFailed(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		ended, err := s.m.run(t.Context(), askTune("broken"), o)
		if result.StateOf(err) != result.Failed || ended.Report.State != result.Failed || len(ended.Report.Arms[0].Setting.Log) == 0 {
			t.Errorf("it gives %v, and %+v", err, ended.Report)
		}
	})
}

func TestEachSettingsFirstTrialOfSessionsAllowsForTheirLength(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		var said strings.Builder
		r := askTune("slow", "twin")
		r.Workload.Chat, r.Workload.Turns, r.Workload.ThinkTime, o.Progress = true, "2", "1920ms", &said
		s.m.before = func(load fleet.Trial) {
			if load.Sample {
				s.die()
			}
		}
		_, err := s.m.run(t.Context(), r, o)
		// Two replies of 40 ms and the pause make 2 s, and the first trial keeps two sessions alive.
		if strings.Count(said.String(), "ended in a trial at 1/s") != 2 {
			t.Errorf("%v\n%s", err, &said)
		}
	})
}

func TestALaterSettingThatRefusesAFieldFailsAlone(t *testing.T) {
	tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
		s.m.refuses = "http://twin"
		r := s.m.mustRun(t, askTune("slower", "twin", "slow"), o).Report
		if twin := r.Arms[1]; r.Tuning.Winner != "slow" || twin.State != result.Failed || len(twin.Setting.Log) == 0 ||
			!strings.Contains(twin.Setting.Failure, "refuses the field stream_options") || !strings.Contains(twin.Setting.Failure, "--vary") {
			t.Errorf("%q won, and the setting that refuses is %s, with %+v", r.Tuning.Winner, twin.State, twin.Setting)
		}
	})
}

func TestAnInterruptedResumeKeepsEveryFailureAndItsLog(t *testing.T) {
	for name, c := range map[string]struct {
		first, resumed []string
		// starts is how many engines the resume starts before it is interrupted.
		starts int
	}{
		"of a setting that it added":      {[]string{"slow"}, []string{"slow", "broken", "fast"}, 2},
		"of one that is starting again":   {[]string{"slow", "broken", "broken2"}, []string{"slow", "broken", "broken2"}, 2},
		"of one that is waiting its turn": {[]string{"twin", "slow", "broken"}, []string{"twin", "slow", "broken"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			tuneInMemory(t, func(t *testing.T, s *settings, o Options) {
				s.m.before = func(load fleet.Trial) {
					if strings.HasPrefix(load.ID, "twin/") {
						s.die()
					}
				}
				s.m.mustRun(t, askTune(c.first...), o)
				ctx, interrupt := context.WithCancel(t.Context())
				s.starts, s.m.before = nil, func(fleet.Trial) { interrupt() }
				s.started = func() {
					if len(s.starts) == c.starts {
						s.m.down = true
						interrupt()
					}
				}
				if _, err := s.m.run(ctx, askTune(c.resumed...), o); !errors.Is(err, context.Canceled) {
					t.Fatalf("the interrupt gave %v", err)
				}
				for _, name := range c.resumed {
					if arm := opened(t, o.Dir).Plan.Arm(name); strings.HasPrefix(name, "broken") && (arm == nil || !arm.Failed() || len(arm.Setting.Log) == 0) {
						t.Errorf("%s is stored as %+v", name, arm)
					}
				}
			})
		})
	}
}
