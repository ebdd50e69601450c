package agent

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/result"
)

const gpuProgram = "nvidia-smi"

// gpuColumns pairs each property of nvidia-smi with its key in a sample.
var gpuColumns = [...]struct{ property, key string }{
	{"clocks.sm", "sm_clock_mhz"},
	{"clocks.mem", "memory_clock_mhz"},
	{"temperature.gpu", "temperature_c"},
	{"power.draw", "power_w"},
	{"utilization.gpu", "utilization"},
}

// hasGPUs reports whether this host has nvidia-smi.
func hasGPUs() bool {
	_, err := exec.LookPath(gpuProgram)
	return err == nil
}

// readGPUs returns a sample for each GPU, without its offset.
func readGPUs(ctx context.Context) ([]result.Sample, error) {
	var properties []string
	for _, column := range gpuColumns {
		properties = append(properties, column.property)
	}
	command := exec.CommandContext(ctx, gpuProgram, "--query-gpu=index,"+strings.Join(properties, ",")+",name", "--format=csv,noheader,nounits")
	command.WaitDelay = time.Second // a wedged driver must not wedge the agent
	output, err := command.Output()
	return parseGPUs(string(output)), err
}

// parseGPUs passes over lines that are not a GPU's, and values such as [N/A].
func parseGPUs(output string) []result.Sample {
	var samples []result.Sample
	for line := range strings.Lines(output) {
		fields := strings.SplitN(line, ",", len(gpuColumns)+2) // the name comes last, as it may hold a comma
		index, err := strconv.ParseUint(strings.TrimSpace(fields[0]), 10, 16)
		if err != nil || len(fields) != len(gpuColumns)+2 {
			continue
		}
		sample := result.Sample{Source: "gpu", Index: int(index), Name: strings.TrimSpace(fields[len(fields)-1]), Values: map[string]float64{}}
		for i, column := range gpuColumns {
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
