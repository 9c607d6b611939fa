package main

import (
	"context"
	"fmt"
	"io"
	"os"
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

func (o *outputFlags) format(c *console) (*format, error) {
	switch {
	case o.name != "":
		if f := findFormat(func(f *format) bool { return strings.EqualFold(o.name, f.name) || strings.EqualFold(o.name, f.alias) }); f != nil {
			return f, nil
		}
		return nil, usagef("unknown format %q: use %s", o.name, formatNames())
	case o.toFile():
		if f := formatOfFile(o.path); f != nil {
			return f, nil
		}
		return nil, usagef("the name %q does not tell the format: end it in %s, or give --format", o.path, listFormats(func(f *format) string { return f.extensions[0] }))
	case c.outIsTerminal:
		return tableFormat, nil
	}
	return csvFormat, nil
}

// write gives write the place that the flags name, which may be a terminal even with -o.
func (o *outputFlags) write(c *console, f *format, write func(io.Writer) error) error {
	guarded := func(w io.Writer, onTerminal bool) error {
		if onTerminal && f.binary {
			return usagef("%s is binary, and would garble the terminal; give -o with a file, or use a pipe", f.name)
		}
		return write(w)
	}
	if !o.toFile() {
		return guarded(c.out, c.outIsTerminal)
	}
	return formats.WriteFile(o.path, func(w io.Writer) error {
		if file, ok := w.(*os.File); ok && isTerminal(file) {
			return guarded(formats.ForTerminal(w), true)
		}
		return write(w)
	})
}

// single returns a stream of one batch, or of an error.
func single(batch *table.Batch, err error) batches {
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

// listFormat is format for a list, which has no positions.
func (o *outputFlags) listFormat(c *console) (*format, error) {
	format, err := o.format(c)
	if err == nil && format.needsPositions() {
		return nil, usagef("this list has no positions for %s", format.name)
	}
	return format, err
}

// listing returns a command that prints a list which it gets from the store.
func (a *app) listing(use, short string, list func(context.Context, pyro.Store) (*table.Batch, error)) *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := output.listFormat(a.console)
			if err != nil {
				return err
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				return output.write(a.console, format, func(w io.Writer) error {
					_, err := format.write(w, time.UTC, single(list(cmd.Context(), store)))
					return err
				})
			})
		},
	}
	output.addTo(cmd, "table, csv, ndjson or json")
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
