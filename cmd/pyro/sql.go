package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

// shell runs statements for the command.
type shell struct {
	*app
	*statement.Session
	output outputFlags
	format *ask.Format
	// data is what COPY FROM STDIN reads. It is nil while that has the statements.
	data io.Reader
}

func (a *app) sqlCommand() *cobra.Command {
	s, zone := &shell{app: a}, ""
	cmd := &cobra.Command{
		Use:   "sql [STATEMENTS]",
		Short: "Run SQL, with PostGIS's functions",
		Long:  "Run SQL, with PostGIS's functions. Without an argument, statements come from a prompt or from standard input, and end with a semicolon.",
		Example: `  pyro sql "SELECT count(*) FROM trips WHERE ST_DWithin(geom::geography, ST_Point(-73.98, 40.75), 500)"
  pyro sql 'COPY trips (time, lon, lat) FROM STDIN CSV' < points.csv`,
		Args: takes("[STATEMENTS]"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.format, err = s.output.format(a.console); err != nil {
				return err
			}
			absent := create
			if len(args) > 0 && !strings.Contains(strings.ToLower(args[0]), "create") {
				absent = fail
			}
			return a.withStore(cmd.Context(), absent, func(store pyro.Store) error {
				s.Session = statement.NewSession(statement.Env{Store: store, User: "pyro", Database: "pyro"})
				if err := s.Set("timezone", zone); err != nil {
					return wrongCallIfInvalid(err)
				} else if len(args) == 0 {
					return s.prompt(cmd.Context())
				}
				s.data = a.in
				return s.runAll(cmd.Context(), args[0])
			})
		},
	}
	s.output.addTo(cmd, "table, csv, ndjson, json, geojson or parquet")
	cmd.Flags().StringVar(&zone, "tz", "", "the session's time `zone` (default: each table's own)")
	return cmd
}

// prompt runs statements as their lines come. On a terminal, one that fails does not end it.
func (s *shell) prompt(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.say("To leave, press Enter.") })()
	var text strings.Builder
	for lines := bufio.NewReader(s.in); ctx.Err() == nil; {
		if s.inIsTerminal {
			prompt := "pyro> "
			if text.Len() > 0 {
				prompt = "  ... "
			}
			_, _ = fmt.Fprint(s.messages, prompt) // as in say
		}
		line, ended := lines.ReadString('\n')
		if word := strings.TrimSpace(line); text.Len() == 0 && (word == `\q` || word == "quit" || word == "exit") || ctx.Err() != nil {
			break
		} else if ended != nil && ended != io.EOF {
			return ended
		}
		if text.WriteString(line); ended == nil && (!strings.Contains(line, ";") || !sql.Complete(text.String())) {
			continue
		}
		err := s.runAll(ctx, strings.TrimPrefix(text.String(), "\ufeff"))
		if text.Reset(); ended != nil || err != nil && !s.inIsTerminal {
			return err
		} else if err != nil {
			s.say("%v", err)
		}
	}
	return ctx.Err()
}

func (s *shell) runAll(ctx context.Context, text string) error {
	all, err := statement.Parse(text)
	for i := 0; i < len(all) && err == nil; i++ {
		var result *statement.Result
		if result, err = s.Run(ctx, all[i], nil); err == nil {
			err = s.show(result)
		}
	}
	return err
}

func (s *shell) show(r *statement.Result) error {
	switch {
	case r.Take != nil && s.data == nil:
		return ask.Usagef("COPY FROM STDIN needs the statement as the argument, and the rows on standard input")
	case r.Take != nil:
		n, err := r.Take(s.data)
		if err == nil {
			s.say("COPY %d", n)
		}
		return err
	case r.Rows == nil:
		s.say("%s", r.Tag)
		return nil
	}
	return s.output.write(s.console, s.format, func(w io.Writer) (err error) {
		if r.Copy != nil {
			return r.Copy.Write(w, r.Columns, r.Rows, r.Zone)
		}
		_, err = s.format.Write(w, r.Zone, s.forOutput(r))
		return err
	})
}

// forOutput names a result's columns, and spells out the types that tables lack.
func (s *shell) forOutput(r *statement.Result) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		out, empty := &table.Batch{Columns: make([]table.Column, len(r.Columns))}, true
		for rows, err := range r.Rows {
			for i := 0; i < len(r.Columns) && err == nil; i++ {
				out.Columns[i], err = sqltype.AsStored(r.Columns[i], &rows.Columns[i])
			}
			if empty = false; !yield(out, err) || err != nil {
				return
			}
		}
		for i := 0; i < len(r.Columns) && empty; i++ {
			out.Columns[i], _ = sqltype.AsStored(r.Columns[i], &table.Column{Type: r.Columns[i].Type.Stored()}) // it has no values
		}
		_ = empty && yield(out, nil)
	}
}
