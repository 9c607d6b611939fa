package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var selectionFlagNames = slices.Concat(shapeFlagNames, []string{"from", "to", "id", "where"})

// selectionFlags are the flags that pick rows.
type selectionFlags struct {
	shapeFlags
	from, to, id, where, timeZone string
	attrs                         []table.Field // set by forTable
}

func (s *selectionFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	s.shapeFlags.addTo(cmd)
	flags.StringVar(&s.from, "from", "", "rows at this `time` or later, like 2024-02-13 or '2024-02-13 08:00'")
	flags.StringVar(&s.to, "to", "", "rows before this `time`")
	flags.StringVar(&s.id, "id", "", "rows with this `id`")
	flags.StringVar(&s.where, "where", "", "rows that meet a SQL `condition`, like \"fare > 20 and payment = 'CRD'\"")
	flags.StringVar(&s.timeZone, "tz", "", "the time `zone` to use in place of the table's, like America/New_York")
}

// parse checks all that can be checked without the table.
func (s *selectionFlags) parse(cmd *cobra.Command, c *console) error {
	_, _, err := s.ends(time.UTC)
	if err = cmp.Or(refuseEmpty(cmd, selectionFlagNames...), refuseEmpty(cmd, "tz"), err); err != nil {
		return err
	}
	if _, err := (table.Schema{Zone: s.timeZone}).Location(); err != nil {
		return usagef("--tz: %w", err)
	}
	if s.where != "" {
		if _, err := sql.ParseExpr(s.where); err != nil {
			return usagef("--where: %w", err)
		}
	}
	return s.shapeFlags.parse(cmd, c)
}

// forTable completes the selection with the times, which are read in the zone that it returns.
func (s *selectionFlags) forTable(ctx context.Context, store pyro.Store, name string) (query.Selection, *time.Location, error) {
	selection := query.Selection{Shape: s.shape, ID: s.id, Where: s.where}
	info, err := store.Table(ctx, name)
	if err != nil {
		return selection, nil, err
	}
	s.attrs, info.Zone = info.Attrs, cmp.Or(s.timeZone, info.Zone)
	zone, err := info.Location()
	if err != nil {
		return selection, nil, err
	}
	from, to, err := s.ends(zone)
	if s.from != "" {
		selection.During = query.Since(from)
	}
	if s.to != "" {
		selection.During = selection.During.Before(to)
	}
	if err == nil && s.from != "" && s.to != "" && !from.Before(to) {
		err = usagef("--to %q is not after --from %q; a range ends just before --to", s.to, s.from)
	}
	return selection, zone, err
}

func (s *selectionFlags) ends(zone *time.Location) (from, to time.Time, err error) {
	if from, err = parseTime("from", s.from, zone); err == nil {
		to, err = parseTime("to", s.to, zone)
	}
	return from, to, err
}

func parseTime(flag, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	trimmed := []byte(strings.TrimSpace(text))
	if formats.IsHourStamp(trimmed) {
		return time.Time{}, usagef("--%s %q could be a date and hour, or epoch seconds: write it like '2024-02-13 08:00'", flag, text)
	}
	micros, form, err := formats.NewTimeParser(zone).Parse(trimmed)
	if err != nil && form != 0 {
		return time.Time{}, usagef("--%s %q %w: write it like 2024-02-13 or '2024-02-13 08:00:00'", flag, text, err)
	} else if err != nil {
		return time.Time{}, usagef("--%s %q %w", flag, text, err)
	}
	return time.UnixMicro(micros), nil
}
