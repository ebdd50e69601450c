package pace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// LargeHeap is the size up to which a heap doubles between collections. Past it, it grows by this much, or by a quarter.
	LargeHeap = 96 << 20
	// smallHeap is what the runtime takes any smaller heap for.
	smallHeap = 4 << 20
)

// heap steers the collector, which belongs to the process.
var heap struct {
	sync.Mutex
	asked   int
	percent int
}

// Headroom collects now, and then lets so many bytes of garbage gather between collections, up to the size of a large
// heap, or twice that with many streams, until release is called. On a busy core a collection holds the readers up.
// Until Allow is called, it does nothing.
func Headroom(bytes int) (release func()) {
	if !Allowed() {
		return func() {}
	}
	runtime.GC()
	steerCollector(bytes)
	return sync.OnceFunc(func() { steerCollector(-bytes) })
}

// followCollections steers the collector after each collection, since its goal is a share of a heap that changes.
func followCollections(struct{}) {
	steerCollector(0)
	runtime.AddCleanup(new(*byte), followCollections, struct{}{})
}

func steerCollector(more int) {
	if os.Getenv("GOGC") != "" { // the user's choice stands
		return
	}
	heap.Lock()
	defer heap.Unlock()
	heap.asked += more
	parts := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(parts)
	live := 0
	for _, part := range parts {
		live += int(part.Value.Uint64())
	}
	// Setting it stops the world, so a heap that only wavers is left alone.
	if percent := growth(live, int(parts[1].Value.Uint64()), heap.asked); more != 0 || 5*max(percent-heap.percent, heap.percent-percent) > percent {
		heap.percent = percent
		debug.SetGCPercent(percent)
	}
}

// growth is the percentage by which a heap of live bytes may grow before it is collected.
func growth(live, stacks, asked int) int {
	live = max(live, smallHeap)
	room := max(min(max(live, asked), LargeHeap), live/4)
	if asked > 0 { // each open stream has a stack, and thousands of them make a collection long
		room = max(room, min(20*stacks, 2*LargeHeap))
	}
	return int(100 * int64(room) / int64(live))
}
