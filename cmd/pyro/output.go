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
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// outputFlags say where a result goes, and in what form.
type outputFlags struct{ ask.Output }

func (o *outputFlags) addTo(cmd *cobra.Command, names string) {
	cmd.Flags().StringVar(&o.Name, "format", "", ask.FormatUsage(names))
	addPathFlag(cmd, &o.Output)
}

func addPathFlag(cmd *cobra.Command, o *ask.Output) {
	cmd.Flags().StringVarP(&o.Path, "output", "o", "", "write to this `file`, which appears only once it is whole")
}

func (c *console) defaultFormat() *ask.Format {
	if c.outIsTerminal {
		return ask.Table
	}
	return ask.CSV
}

func (o *outputFlags) format(c *console) (*ask.Format, error) {
	o.Default = c.defaultFormat()
	return o.Format()
}

// write gives write the place that the flags name, which may be a terminal even with -o.
func (o *outputFlags) write(c *console, f *ask.Format, write func(io.Writer) error) error {
	guarded := func(w io.Writer, onTerminal bool) error {
		if onTerminal && f.Binary {
			return ask.Usagef("%s is binary, and would garble the terminal; give -o with a file, or use a pipe", f.Name)
		}
		return write(w)
	}
	if !o.ToFile() {
		return guarded(c.out, c.outIsTerminal)
	}
	return formats.WriteFile(o.Path, func(w io.Writer) error {
		if file, ok := w.(*os.File); ok && isTerminal(file) {
			return guarded(formats.ForTerminal(w), true)
		}
		return write(w)
	})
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
func (o *outputFlags) listFormat(c *console) (*ask.Format, error) {
	format, err := o.format(c)
	if err == nil && format.NeedsPositions() {
		return nil, ask.Usagef("this list has no positions for %s", format.Name)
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
					_, err := format.Write(w, time.UTC, ask.Single(list(cmd.Context(), store)))
					return err
				})
			})
		},
	}
	output.addTo(cmd, "table, csv, ndjson or json")
	return cmd
}
