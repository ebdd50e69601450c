package report

import (
	"io"

	"github.com/loadline/loadline/internal/jsonio"
)

func writeJSON(w io.Writer, sources []Source) error {
	data, err := jsonio.Indent(sources[0].Report)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
