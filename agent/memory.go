package agent

import (
	"math"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"

	"github.com/loadline/loadline/internal/result"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// memoryLimit is the least of GOMEMLIMIT and, on Linux, the memory of the container and of the host.
func memoryLimit() float64 {
	limit := float64(debug.SetMemoryLimit(-1))
	number := regexp.MustCompile(`^(?:MemTotal:\s*)?(\d+)`)
	for path, unit := range map[string]float64{"/sys/fs/cgroup/memory.max": 1, "/sys/fs/cgroup/memory/memory.limit_in_bytes": 1, "/proc/meminfo": 1024} {
		text, _ := os.ReadFile(path) // a system without it sets no such limit
		if match := number.FindSubmatch(text); match != nil {
			count, _ := strconv.ParseFloat(string(match[1]), 64)
			limit = min(limit, count*unit)
		}
	}
	return limit
}

// checkMemory refuses sessions that would not fit, before any of them is fetched.
func checkMemory(sessions *pb.Sessions, limit float64) error {
	needed := float64(sessions.GetLive()) * float64(sessions.GetBytesEach())
	if needed <= limit {
		return nil
	}
	agents := math.Ceil(float64(sessions.GetLiveInAll()) * float64(sessions.GetBytesEach()) / limit)
	return result.Errorf(result.Blocked, "about %d sessions would be live on it at once, which takes %.2f GB, and it has %.2f GB of memory; "+
		"this load needs %.0f such agents, each with memory of its own, or a lower rate or --max-think-time", sessions.GetLive(), needed/1e9, limit/1e9, agents)
}
