package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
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

// single returns a stream of one batch, or of an error.
func single(batch *table.Batch, err error) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) { yield(batch, err) }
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

// listing returns a command that prints a list which it gets from the store.
func (a *app) listing(use, short string, list func(context.Context, pyro.Store) (*table.Batch, error)) *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := output.format(a.console)
			if err != nil {
				return err
			} else if format == formats.GeoJSON {
				return usagef("this list has no positions for GeoJSON")
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				return output.write(a.console, func(w io.Writer) error {
					_, err := formats.Write(w, format, time.UTC, single(list(cmd.Context(), store)))
					return err
				})
			})
		},
	}
	output.addTo(cmd, "table, csv or ndjson")
	return cmd
}

// listOf returns a batch with a row of values for each item.
func listOf[T any](items []T, names []string, values func(T) []any) (*table.Batch, error) {
	list := &table.Batch{Columns: make([]table.Column, len(names))}
	for i, name := range names {
		list.Columns[i].Name = name
	}
	for _, item := range items {
		for i, value := range values(item) {
			if err := list.Columns[i].AppendValue(value); err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}
