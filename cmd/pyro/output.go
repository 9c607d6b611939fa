package main

import (
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// outputFlags say where a result goes, and in what form.
type outputFlags struct{ name, path string }

func (o *outputFlags) addTo(cmd *cobra.Command, names string) {
	cmd.Flags().StringVar(&o.name, "format", "", "the `format`: "+names+" (default: by the file's name; a table on a terminal; else csv)")
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to this `file`, which appears only once it is whole")
}

func (o *outputFlags) toFile() bool { return o.path != "" && o.path != "-" }

func (o *outputFlags) format(c *console) (formats.Format, error) {
	switch {
	case o.name != "":
		format, err := formats.ParseFormat(o.name)
		if err != nil {
			return "", usageError{err}
		}
		return format, nil
	case o.toFile():
		format, known := formats.FormatOfFile(o.path)
		if !known {
			return "", usagef("the name %q does not tell the format: end it in .csv, .ndjson, .geojson or .txt, or give --format", o.path)
		}
		return format, nil
	case c.outIsTerminal:
		return formats.Table, nil
	}
	return formats.CSV, nil
}

func (o *outputFlags) write(c *console, write func(io.Writer) error) error {
	if o.toFile() {
		return formats.WriteFile(o.path, write)
	}
	return write(c.out)
}

func (o *outputFlags) writeRows(c *console, format formats.Format, zone *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	err = o.write(c, func(w io.Writer) error {
		rows, err = formats.Write(w, format, zone, batches)
		return err
	})
	return rows, err
}

func describePeriod(first, last int64, zone *time.Location) string {
	return fmt.Sprintf("%s to %s", formats.FormatTime(first, zone), formats.FormatTime(last, zone))
}

// describeBounds writes a rectangle as --bbox takes it.
func describeBounds(r geom.Rect) string {
	var edges []string
	for _, edge := range []float64{r.West, r.South, r.East, r.North} {
		edges = append(edges, strconv.FormatFloat(edge, 'f', -1, 64))
	}
	return strings.Join(edges, ",")
}
