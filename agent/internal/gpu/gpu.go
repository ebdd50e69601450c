// Package gpu reads clocks, temperature and power through nvidia-smi. It knows nothing of attempts.
package gpu

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/result"
)

const program = "nvidia-smi"

// columns pairs each property of nvidia-smi with its key in a sample.
var columns = [...]struct{ property, key string }{
	{"clocks.sm", "sm_clock_mhz"},
	{"clocks.mem", "memory_clock_mhz"},
	{"temperature.gpu", "temperature_c"},
	{"power.draw", "power_w"},
	{"utilization.gpu", "utilization"},
}

// Available reports whether this host has nvidia-smi.
func Available() bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Read returns a sample for each GPU, without its offset.
func Read(ctx context.Context) ([]result.Sample, error) {
	var properties []string
	for _, column := range columns {
		properties = append(properties, column.property)
	}
	command := exec.CommandContext(ctx, program, "--query-gpu=index,"+strings.Join(properties, ",")+",name", "--format=csv,noheader,nounits")
	command.WaitDelay = time.Second // a wedged driver must not wedge the agent
	output, err := command.Output()
	return parse(string(output)), err
}

// parse passes over lines that are not a GPU's, and values such as [N/A].
func parse(output string) []result.Sample {
	var samples []result.Sample
	for line := range strings.Lines(output) {
		fields := strings.SplitN(line, ",", len(columns)+2) // the name comes last, as it may hold a comma
		index, err := strconv.ParseUint(strings.TrimSpace(fields[0]), 10, 16)
		if err != nil || len(fields) != len(columns)+2 {
			continue
		}
		sample := result.Sample{Source: "gpu", Index: int(index), Name: strings.TrimSpace(fields[len(fields)-1]), Values: map[string]float64{}}
		for i, column := range columns {
			if value, err := strconv.ParseFloat(strings.TrimSpace(fields[i+1]), 64); err == nil {
				sample.Values[column.key] = value
			}
		}
		if percent, known := sample.Values["utilization"]; known {
			sample.Values["utilization"] = percent / 100 // a share, as kv_usage is
		}
		samples = append(samples, sample)
	}
	return samples
}
