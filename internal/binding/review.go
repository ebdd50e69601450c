package binding

import (
	"fmt"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"
	"github.com/loadline/loadline/internal/sweepschema"
	"github.com/loadline/loadline/internal/workload"
)

// Review is what can be said of a manifest of either schema without a server.
type Review struct {
	// Problems has a line for each. The rest holds only if it is nil.
	Problems              error
	Schema, SHA256, Scope string
}

// ReviewFile checks a manifest, and the dataset that it names. Its error is that of reading the file.
func ReviewFile(path string) (Review, error) {
	data, err := canon.ReadFile(path, sweepschema.MaxBytes)
	if err != nil {
		return Review{}, err
	}
	tree, _ := canon.ParseDocument(data, sweepschema.MaxBytes)
	if root, _ := tree.(map[string]any); root["schema"] == szl.Schema {
		d, err := szl.LoadManifest(data)
		if err != nil {
			return Review{Problems: err}, nil
		}
		return Review{Schema: szl.Schema, SHA256: d.SHA256, Scope: "a serial comparison of engines on the same hardware"}, nil
	}
	d, err := parse(path, data)
	if err != nil {
		return Review{Problems: err}, nil
	}
	r := Review{Problems: d.checkWorkload(), Schema: sweepschema.Name, SHA256: d.Sweep.SHA256}
	switch arms := len(d.Sweep.Arms); {
	case arms == 1:
		r.Scope = "a sweep of one arm"
	case d.Sweep.SameHardware():
		r.Scope = fmt.Sprintf("an engine comparison: %d arms on the same hardware", arms)
	default:
		r.Scope = fmt.Sprintf("a system comparison: %d arms that differ in hardware or in number of endpoints", arms)
	}
	return r, nil
}

func (d *Declared) checkWorkload() error {
	spec := d.Plan.Workload
	spec.FileSHA256 = ""
	source, err := workload.Open(spec)
	if err != nil {
		return canon.Problem{Path: "$.workload", Reason: err.Error()}
	}
	defer source.Close()
	if actual := source.Spec().FileSHA256; actual != d.Plan.Workload.FileSHA256 {
		return canon.Problem{Path: "$.workload.file_sha256", Reason: fmt.Sprintf("the SHA-256 of %s is %s", spec.Path, actual)}
	}
	return nil
}
