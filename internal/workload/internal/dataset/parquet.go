package dataset

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
)

const parquetMagic = "PAR1\x15"

// readParquet takes each row as the JSON object that it would be exported as.
func (r *reader) readParquet(in io.ReaderAt, size int64) (err error) {
	unreadable := func(cause any) error {
		return fmt.Errorf("the Parquet file is damaged or cut short (%v); fetch it again, or export it as JSONL", cause)
	}
	// The library panics on some damaged files and unusual schemas.
	defer func() {
		if cause := recover(); cause != nil {
			err = unreadable(cause)
		}
	}()
	file, err := parquet.OpenFile(in, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return unreadable(err)
	}
	rows := parquet.NewGenericReader[any](file)
	defer rows.Close()
	options := json.JoinOptions(json.Deterministic(true), lenient(), json.WithMarshalers(json.JoinMarshalers(missing[float32](), missing[float64]())))
	j := r.newJSONReader(nil)
	r.unit = "row"
	for r.line = 1; int64(r.line) <= file.NumRows(); r.line++ {
		row := make([]any, 1)
		if n, err := rows.Read(row); n == 0 {
			return unreadable(err)
		}
		text, err := json.Marshal(row[0], options)
		if len(text) > MaxRowBytes {
			err = errRowTooLong
		}
		if err == nil {
			err = cmp.Or(j.parse(text), r.addRow(j.row))
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", r.line, err)
		}
	}
	return nil
}

// missing writes NaN, which is how pandas marks an absent number, as null.
func missing[F float32 | float64]() *json.Marshalers {
	return json.MarshalToFunc(func(out *jsontext.Encoder, value F) error {
		if math.IsNaN(float64(value)) {
			return out.WriteToken(jsontext.Null)
		}
		return out.WriteToken(jsontext.Float(float64(value)))
	})
}
