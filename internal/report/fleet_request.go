package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// FleetRequest asks for the fleet that carries a demand. Its fields are flags, as they were typed.
type FleetRequest struct {
	Demand   *string  `placeholder:"RATE|TRACE" help:"Size and price a fleet for so many requests a second, or for a trace's busiest minute."`
	GPUs     []string `name:"gpus" type:"pairs" placeholder:"[ARM=]N" help:"The GPUs of one replica."`
	Prices   []string `name:"gpu-price" type:"pairs" placeholder:"[ARM=]PER_HOUR" help:"The price of one GPU for an hour, in any currency."`
	Headroom *string  `placeholder:"SHARE" help:"Leave room for this much more demand, such as 20%."`
	Spares   int      `name:"spare-replicas" placeholder:"N" help:"Add so many replicas, for failures and upgrades."`
	// Trace says how to read a demand that is a file.
	Trace workload.FileFlags `embed:""`
}

// byArm holds a flag's value for each arm that it names, and under "" that of all the others.
type byArm map[string]float64

// Past these, a number is surely a slip, and sums of them could overflow.
const mostDemand, mostEach = 1e9, 1e6

func parseByArm(flag string, items []string, wants string, valid func(float64) bool) (byArm, error) {
	values := byArm{}
	for _, item := range items {
		at := strings.LastIndex(item, "=") // the name of a tuned arm has one too
		arm := item[:max(at, 0)]
		value, err := strconv.ParseFloat(item[at+1:], 64)
		if err != nil || !(value > 0 && value <= mostEach) || !valid(value) || at == 0 {
			return nil, fmt.Errorf("%s takes %s, alone or after ARM=, not %.60q", flag, wants, item)
		}
		if _, twice := values[arm]; twice {
			return nil, fmt.Errorf("%s has two values for %s; keep one, and write decimals with a point", flag, cmp.Or(arm, "every arm"))
		}
		values[arm] = value
	}
	return values, nil
}

// check refuses a name that is no arm's, and an arm without a value.
func (b byArm) check(flag string, arms []string) error {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if name != "" && !slices.Contains(arms, name) {
			return fmt.Errorf("%s names %.60q, which is no arm here; the arms are %s", flag, name, plain.Some(arms, 6))
		}
	}
	for _, name := range arms {
		if b.of(name) == 0 {
			return fmt.Errorf("%s has no value for %s; add %[1]s %[2]s=N, or a bare N for all the others", flag, name)
		}
	}
	return nil
}

func (b byArm) of(arm string) float64 { return cmp.Or(b[arm], b[""]) }

// fleetOrder is a FleetRequest that has been checked, as far as it can be without results.
type fleetOrder struct {
	demand       analysis.Demand
	trace        *workload.TraceSummary
	gpus, prices byArm
}

func (q FleetRequest) parse(format string) (o fleetOrder, err error) {
	var badGPUs, badPrice, badHeadroom error
	o.gpus, badGPUs = parseByArm("--gpus", q.GPUs, "the GPUs of one replica, a whole number from 1", func(n float64) bool { return n == math.Trunc(n) })
	o.prices, badPrice = parseByArm("--gpu-price", q.Prices, "the price of one GPU for an hour, a plain number above 0 such as 2.50", func(float64) bool { return true })
	o.demand.Headroom, badHeadroom = parseHeadroom(q.Headroom)
	switch err := cmp.Or(badGPUs, badPrice, badHeadroom); {
	case err != nil:
		return o, err
	case q.Spares < 0 || q.Spares > mostEach:
		return o, fmt.Errorf("--spare-replicas takes a count, such as 1, not %d", q.Spares)
	case q.Demand == nil && (len(q.Prices) > 0 || q.Headroom != nil || q.Spares > 0):
		return o, errors.New("--gpu-price, --headroom and --spare-replicas size a fleet for a demand; add --demand RATE")
	case q.Demand == nil:
		return o, nil
	case len(q.GPUs) == 0:
		return o, errors.New("--demand needs the GPUs of one replica; add --gpus N")
	case len(q.Prices) == 0:
		return o, errors.New("--demand needs the price of one GPU for an hour, since loadline knows none; add --gpu-price N")
	case format == "csv" || format == "hlog":
		return o, fmt.Errorf("--format %s has no place for the fleet that --demand asks for; use text, markdown, json, html or svg", format)
	}
	o.demand.Spares = q.Spares
	return o, o.readDemand(*q.Demand, q.Trace)
}

func parseHeadroom(text *string) (float64, error) {
	if text == nil {
		return 0, nil
	}
	share, percent, err := spec.ParseShare(*text)
	if err != nil || !(share >= 0 && (share < 1 || percent && share <= 10)) {
		return 0, fmt.Errorf("--headroom takes the share by which the demand may grow, such as 20%% or 0.2, not %.60q", *text)
	}
	return share, nil
}

func (o *fleetOrder) readDemand(text string, flags workload.FileFlags) error {
	if rate, err := strconv.ParseFloat(text, 64); err == nil && rate >= 1/mostDemand && rate <= mostDemand {
		o.demand.Peak, o.demand.Mean = rate, rate
		return nil
	}
	if _, err := os.Stat(text); err != nil {
		return fmt.Errorf("--demand takes requests a second, above 0 and at most a billion, or the path of a trace; %.200q is neither", text)
	}
	file := loadcore.Workload{Path: text}
	if err := flags.Apply(&file); err != nil {
		return err
	}
	trace, err := workload.Describe(file)
	if err != nil {
		return fmt.Errorf("--demand: %w", err)
	}
	if trace.Rate == nil {
		return fmt.Errorf("--demand: all the requests of %s come at one instant, so it has no rate; give one in its place", text)
	}
	o.trace, o.demand.Peak, o.demand.Mean, o.demand.OutputTokens = &trace, *trace.BusiestRate, *trace.Rate, trace.Output.Mean
	return nil
}

// apply sizes a fleet for each arm that has a capacity.
func (o fleetOrder) apply(sources []Source) error {
	if len(o.gpus) == 0 {
		return nil
	}
	var arms []string
	for i, s := range sources {
		sources[i].GPUs, sources[i].trace = map[string]int{}, o.trace
		for _, arm := range s.Report.Arms {
			arms, sources[i].GPUs[arm.Name] = distinct(arms, arm.Name), int(o.gpus.of(arm.Name))
		}
	}
	if err := o.gpus.check("--gpus", arms); err != nil || o.demand.Peak == 0 {
		return err
	}
	if err := o.prices.check("--gpu-price", arms); err != nil {
		return err
	}
	for _, s := range sources {
		r := s.Report
		if !r.Kind.Steady() || r.Labelled(analysis.LabelClosedLoop) {
			return fmt.Errorf("--demand needs a capacity, which %s cannot give; measure one with loadline capacity", s.Name())
		}
		if o.trace != nil && hasSessions(r) {
			return fmt.Errorf("the capacity of %s counts sessions, but a trace as --demand counts requests; give the sessions a second", s.Name())
		}
		for i := range r.Arms {
			arm := &r.Arms[i]
			if c := capacityOf(arm); c != nil && arm.State == result.Measured {
				arm.SizeFleet(c, endpointsOf(r, arm.Name), o.demand, analysis.Replica{GPUs: s.GPUs[arm.Name], Price: o.prices.of(arm.Name)})
			}
		}
		if len(cheapestFirst(r)) == 0 {
			return fmt.Errorf("--demand needs a capacity, and no arm of %s has one; the report without --demand says why", s.Name())
		}
	}
	return nil
}

func endpointsOf(r *analysis.Report, arm string) int {
	if r.Plan == nil {
		return 1
	}
	return max(len(r.Plan.Arm(arm).Endpoints), 1)
}
