// Package packed holds millions of rows of integers in little memory, and in
// none that the collector must scan. It knows nothing of what they mean.
package packed

import (
	"encoding/binary"
	"math/bits"
)

const pageRows = 512

// Table is a list of rows that all have the same number of fields. A field takes as many
// bytes as its range among some hundreds of neighbouring rows needs, and so none where they agree.
//
// The zero value is empty. Any number may read it while nobody appends.
type Table struct {
	pages []page
	open  []int64 // the rows after the last whole page
	rows  int
	width int
}

type page struct {
	fields []field
	stride int
	data   []byte // padded, so that eight bytes can be read at any field
}

type field struct {
	least int64
	mask  uint64
	at    int
}

// Len is the number of rows.
func (t *Table) Len() int { return t.rows }

// Bytes is about the memory that the table takes.
func (t *Table) Bytes() int {
	bytes := 8 * cap(t.open)
	for _, p := range t.pages {
		bytes += cap(p.data) + 24*len(p.fields)
	}
	return bytes
}

// Append adds a row.
func (t *Table) Append(row ...int64) {
	t.open, t.rows, t.width = append(t.open, row...), t.rows+1, len(row)
	if t.rows%pageRows == 0 {
		t.pages, t.open = append(t.pages, pack(t.open, t.width)), t.open[:0]
	}
}

func pack(values []int64, width int) page {
	p := page{fields: make([]field, width)}
	for k := range p.fields {
		least, most := values[k], values[k]
		for i := k; i < len(values); i += width {
			least, most = min(least, values[i]), max(most, values[i])
		}
		size := (bits.Len64(uint64(most-least)) + 7) / 8
		p.fields[k] = field{least: least, mask: 1<<(8*size) - 1, at: p.stride}
		p.stride += size
	}
	p.data = make([]byte, pageRows*p.stride+8)
	for i := range pageRows {
		for k, f := range p.fields { // the next field overwrites the bytes that this one does not need
			binary.LittleEndian.PutUint64(p.data[i*p.stride+f.at:], uint64(values[i*width+k]-f.least))
		}
	}
	return p
}

// Read fills row with the first len(row) fields of row i.
func (t *Table) Read(i int, row []int64) {
	n, i := i/pageRows, i%pageRows
	if n == len(t.pages) {
		_ = t.open[i*t.width] // its capacity may hold older rows
		copy(row, t.open[i*t.width:])
		return
	}
	p := &t.pages[n]
	data := p.data[i*p.stride:]
	for k, f := range p.fields[:len(row)] {
		row[k] = f.least + int64(binary.LittleEndian.Uint64(data[f.at:])&f.mask)
	}
}

// First is the first field of row i.
func (t *Table) First(i int) int64 {
	var row [1]int64
	t.Read(i, row[:])
	return row[0]
}
