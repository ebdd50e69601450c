package packed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRowsOfAnyRangeReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table Table
	var rows [][]int64
	for i := range 70*pageRows + 3 {
		extreme := []int64{math.MinInt64, math.MaxInt64}[i%2]
		rows = append(rows, []int64{int64(random.Uint64()) >> (i / pageRows), -7, extreme, int64(i), 0})
		table.Append(rows[i]...)
	}
	for i, want := range rows {
		got := make([]int64, len(want))
		if table.Read(i, got); !slices.Equal(got, want) || table.First(i) != want[0] {
			t.Fatalf("row %d of %d is %v, want %v", i, table.Len(), got, want)
		}
	}
}

func TestAFieldTakesTheBytesOfItsRange(t *testing.T) {
	const rows = 100 * pageRows
	var table Table
	for i := range int64(rows) {
		table.Append(1<<60, 1<<50+i, i%200) // 0, 2 and 1 bytes
	}
	if each := float64(table.Bytes()) / rows; each < 3 || each > 3.5 {
		t.Errorf("a row takes %.2f bytes, want 3 and a little", each)
	}
}
