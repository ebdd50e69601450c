package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

// armFlags name the engines of a study in steady state.
type armFlags struct {
	Arm    []string    `group:"Engine" type:"pairs" placeholder:"NAME=URL" help:"An engine to measure, under a name of your choice. Repeat it for more engines; NAME=URL,URL lists replicas."`
	Steady steadyFlags `embed:""`
}

// steadyFlags say what to ask of the arms, and what surrounds their windows.
type steadyFlags struct {
	Model      []string `group:"Engine" type:"pairs" aliases:"served-model-name" placeholder:"NAME" help:"Model to ask for, or ARM=NAME. By default the one that each server lists."`
	EngineName []string `group:"Engine" name:"engine" type:"list" placeholder:"NAME" help:"The kind of engine, or ARM=NAME, where it is not detected: ${engines}."`

	Attainment    positive `placeholder:"0.9" help:"Share of offered requests that must be good at the capacity."`
	WarmupPrompts *int     `group:"Trials" placeholder:"N" help:"Requests that warm the engine before the flush. By default loadline works it out."`
	RefillPrompts *int     `group:"Trials" placeholder:"N" help:"Requests that refill the queue before the measured ones. By default loadline works it out."`
	TailPrompts   *int     `group:"Trials" placeholder:"N" help:"Requests that keep the load on after the measured ones. By default loadline works it out."`
}

func (f *armFlags) request(c *console, kind spec.Kind, load *loadFlags) (study.Request, study.Options, error) {
	var arms []spec.Arm
	for _, text := range f.Arm {
		arm, err := parseArm(text)
		if err != nil {
			return study.Request{}, study.Options{}, err
		}
		arms = append(arms, arm)
	}
	return f.Steady.request(c, kind, arms, load)
}

func (f *steadyFlags) request(c *console, kind spec.Kind, arms []spec.Arm, load *loadFlags) (study.Request, study.Options, error) {
	r, o, err := load.request(c)
	if err != nil {
		return r, o, err
	}
	r.Kind, r.Arms, r.Attainment = kind, arms, float64(f.Attainment)
	r.Protocol.WarmupPrompts, r.Protocol.RefillPrompts, r.Protocol.TailPrompts = f.WarmupPrompts, f.RefillPrompts, f.TailPrompts
	return r, o, describeArms(&r, f.Model, f.EngineName, &load.Engine)
}

// parseArm reads NAME=URL[,URL]. An arm without a name takes that of its first host.
func parseArm(text string) (spec.Arm, error) {
	name, urls, named := strings.Cut(text, "=")
	if !named || strings.Contains(name, "://") {
		name, urls = "", text
	}
	arm := spec.Arm{Name: name, Endpoints: splitList(urls)}
	if name != "" {
		return arm, nil
	}
	base, err := spec.ParseURL(append(arm.Endpoints, "")[0])
	if err != nil {
		return arm, err
	}
	address, err := url.Parse(base)
	if err != nil {
		return arm, err
	}
	arm.Name = address.Host
	return arm, nil
}

// describeArms gives the request's arms what flags say of each.
func describeArms(r *study.Request, models, engines []string, f *engineFlags) error {
	model, err1 := byArm(r.Arms, "--model", models)
	metrics, err2 := byArm(r.Arms, "--metrics-url", f.MetricsURL)
	flush, err3 := byArm(r.Arms, "--flush-url", f.FlushURL)
	for i := range r.Arms {
		arm := &r.Arms[i]
		arm.Model, arm.MetricsURL, arm.FlushURL = cmp.Or(model[arm.Name], arm.Model), metrics[arm.Name], flush[arm.Name]
	}
	var err4 error
	r.Engines, err4 = byArm(r.Arms, "--engine", engines)
	return errors.Join(err1, err2, err3, err4)
}

// byArm gives each arm its own value, written ARM=VALUE, or else the one that names no arm.
func byArm(arms []spec.Arm, flag string, values []string) (map[string]string, error) {
	if len(values) > 0 && len(arms) == 0 {
		return nil, fmt.Errorf("%s needs the --arm that it is for", flag)
	}
	own, shared := map[string]string{}, ""
	for _, text := range values {
		name, value, paired := strings.Cut(text, "=")
		switch i := slices.IndexFunc(arms, func(a spec.Arm) bool { return a.Name == name }); {
		case paired && i >= 0:
			own[name] = value
		case paired && !strings.Contains(name, "://"):
			return nil, fmt.Errorf("%s %s names no --arm of this command", flag, text)
		case shared != "" && shared != text:
			return nil, fmt.Errorf("%s is both %s and %s; write ARM=VALUE to give each arm its own", flag, shared, text)
		default:
			shared = text
		}
	}
	for _, arm := range arms {
		own[arm.Name] = cmp.Or(own[arm.Name], shared)
	}
	return own, nil
}
