package agent

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"github.com/loadline/loadline/internal/result"
)

// The stand-in prints what the documentation of nvidia-smi describes. It is not a recording.
const standIn = `#!/bin/sh
[ "$*" = "--query-gpu=index,clocks.sm,clocks.mem,temperature.gpu,power.draw,utilization.gpu,name --format=csv,noheader,nounits" ] || exit 2
printf '0, 1980, 2619, 61, 512.34, 97, NVIDIA H100 80GB HBM3\r\n'
echo 'WARNING: infoROM is corrupted at gpu 0000:00:04.0'
echo '1, 210, [N/A], 30, [Not Supported], [N/A], Old, odd card'
`

func TestEachGPUGivesASampleOfWhatItKnows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for nvidia-smi is a shell script")
	}
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if hasGPUs() {
		t.Error("available without nvidia-smi")
	}
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(standIn), 0o700); err != nil {
		t.Fatal(err)
	}
	got, err := readGPUs(t.Context())
	want := []result.Sample{
		{Source: "gpu", Name: "NVIDIA H100 80GB HBM3", Values: map[string]float64{
			"sm_clock_mhz": 1980, "memory_clock_mhz": 2619, "temperature_c": 61, "power_w": 512.34, "utilization": 0.97,
		}},
		{Source: "gpu", Index: 1, Name: "Old, odd card", Values: map[string]float64{"sm_clock_mhz": 210, "temperature_c": 30}},
	}
	if err != nil || !hasGPUs() || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
