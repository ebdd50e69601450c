package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
)

const (
	// A reading before the start or after the end holds up the whole fleet, so it gets less time.
	edgeTimeout, readTimeout = 1500 * time.Millisecond, 10 * time.Second
	// However often it is asked to, an agent reads no more often than this.
	engineEvery, gpuEvery = 100 * time.Millisecond, time.Second
)

// sampler reads engines' metrics and GPUs. A reading that fails leaves a gap, and fails nothing.
type sampler struct {
	log     hclog.Logger
	sources []*source
}

type source struct {
	read  func(context.Context) ([]result.Sample, error)
	every time.Duration
	// counts says that it has counters, which need a reading on each side of the load.
	counts      bool
	unsupported bool
	baseline    []result.Sample
	baselineAt  time.Time
}

func newSampler(s *shard, log hclog.Logger) *sampler {
	sampler, every := &sampler{log: log}, time.Duration(s.GetSampleIntervalNs())
	for _, position := range s.GetSampleEndpoints() {
		if e := s.engine(int(position)); e != nil {
			read := func(ctx context.Context) ([]result.Sample, error) {
				values, err := e.Client.Scrape(ctx)
				return []result.Sample{{Source: "engine", Index: int(position), Values: values}}, err
			}
			sampler.sources = append(sampler.sources, &source{read: read, every: max(every, engineEvery), counts: true})
		}
	}
	if s.GetSampleGpus() && hasGPUs() {
		sampler.sources = append(sampler.sources, &source{read: readGPUs, every: max(every, gpuEvery)})
	}
	return sampler
}

func (s *sampler) read(ctx context.Context, from *source, timeout time.Duration) []result.Sample {
	if from.unsupported {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	samples, err := from.read(ctx)
	if err != nil {
		from.unsupported = errors.Is(err, engine.ErrUnsupported)
		s.log.Debug("no sample", "error", err)
		return nil
	}
	return samples
}

// readBaseline takes the readings that come before the start.
func (s *sampler) readBaseline(ctx context.Context) {
	var readers sync.WaitGroup
	for _, from := range s.sources {
		if from.counts {
			readers.Go(func() { from.baseline, from.baselineAt = s.read(ctx, from, edgeTimeout), time.Now() })
		}
	}
	readers.Wait()
}

// start reads every source until stop, which takes the readings that come after the end.
func (s *sampler) start(ctx context.Context, zero time.Time, emit func(result.Sample)) (stop func()) {
	deliver := func(samples []result.Sample, at time.Time) {
		for _, sample := range samples {
			sample.Offset = at.Sub(zero)
			emit(sample)
		}
	}
	running, cancel := context.WithCancel(ctx)
	var readers sync.WaitGroup
	for _, from := range s.sources {
		readers.Go(func() {
			deliver(from.baseline, from.baselineAt)
			pause := time.Until(zero)
			if from.counts {
				pause += from.every
			}
			for ; !from.unsupported && sleep(running, pause); pause = from.every {
				deliver(s.read(running, from, readTimeout), time.Now())
			}
			if from.counts {
				deliver(s.read(ctx, from, edgeTimeout), time.Now())
			}
		})
	}
	return func() {
		cancel()
		readers.Wait()
	}
}
