package sqltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pyro/pyro/server"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func serve(t testing.TB, config server.Config) *server.Server {
	config.Dir, config.Listen, config.HTTP, config.Logger = cmp.Or(config.Dir, t.TempDir()), cmp.Or(config.Listen, "127.0.0.1:0"), server.Off, slog.New(slog.DiscardHandler)
	s := must(server.Start(config))
	t.Cleanup(func() {
		if err := s.Shutdown(ctx); err != nil {
			t.Error(err)
		}
	})
	return s
}

func urlOf(address string) string { return "postgres://test@" + address + "/postgres?sslmode=disable" }

func connect(t testing.TB, url string) *pgx.Conn {
	conn := must(pgx.Connect(ctx, url))
	t.Cleanup(func() { _ = conn.Close(ctx) })
	return conn
}

const vans = `CREATE TABLE vans (time timestamptz NOT NULL, lon float8, lat float8, id text, speed bigint, note text, meta jsonb);
INSERT INTO vans VALUES ('2024-03-01 08:00Z', 1, 1, 'a', 10, 'first', '{"fuel": [3, 4]}'), ('2024-03-01 09:00Z', 5, 5, 'a', 20, NULL, NULL), ('2024-03-02 08:30Z', 2, 1, 'b', NULL, '', '{}')`

func withVans(t testing.TB) (*server.Server, *pgx.Conn) {
	s := serve(t, server.Config{})
	conn := connect(t, urlOf(s.PGAddr()))
	must(conn.Exec(ctx, vans))
	return s, conn
}

// ask returns rows in text, as "a|1 b|2", or else the error's code and text.
func ask(conn *pgx.Conn, text string) string {
	rows, _ := conn.Query(ctx, text, pgx.QueryResultFormats{pgx.TextFormatCode})
	var lines []string
	for rows.Next() {
		var cells []string
		for _, cell := range rows.RawValues() {
			if cell == nil {
				cell = []byte("∅")
			}
			cells = append(cells, string(cell))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	if err := rows.Err(); err != nil {
		return problem(err)
	}
	return strings.Join(lines, " ")
}

func problem(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code + " " + refusal.Message
	}
	return fmt.Sprint(err)
}

// expect takes a final * in want for any ending.
func expect(t testing.TB, got, want string) {
	t.Helper()
	if start, open := strings.CutSuffix(want, "*"); got != want && (!open || !strings.HasPrefix(got, start)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
