package sqltest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/pgcopy"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/server"
)

func TestRightsAndTLS(t *testing.T) {
	dir := t.TempDir()
	tokens := must(access.Load(dir))
	admin := must(tokens.Create(ctx, &api.Token{Name: "admin", Admin: []string{"*"}}))
	reader := must(tokens.Create(ctx, &api.Token{Name: "reader", Read: []string{"vans"}}))
	s := serve(t, server.Config{Dir: dir, TLS: true})
	url := func(token, mode string) string {
		return fmt.Sprintf("postgres://x:%s@%s/x?sslmode=%s&sslrootcert=%s", token, s.PGAddr(), mode, server.CAFile(dir))
	}
	for _, refused := range []string{url("", "verify-full"), url("wrong", "verify-full"), url(admin, "disable")} {
		_, err := pgx.Connect(ctx, refused)
		expect(t, problem(err), "28P01*")
	}
	must(connect(t, url(admin, "verify-full")).Exec(ctx, vans+"; CREATE TABLE secrets (code text)"))
	conn := connect(t, url(reader, "verify-full"))
	expect(t, ask(conn, "SELECT count(*) FROM vans"), "3")
	expect(t, ask(conn, "SELECT DISTINCT table_name FROM information_schema.columns"), "vans")
	for _, text := range []string{
		"SELECT cod FROM secrets", "SELECT * FROM absent", "EXPLAIN SELECT * FROM secrets", "SELECT * FROM sys.queries", "SELECT * FROM sys.segments", "DELETE FROM vans",
		"INSERT INTO vans (time, lon, lat) VALUES (now(), 0, 0)", "DROP TABLE vans", "CREATE TABLE t ()", "ALTER TABLE vans ADD x int",
	} {
		expect(t, ask(conn, text), "42501*")
	}
	_, err := conn.PgConn().CopyFrom(ctx, strings.NewReader("2024-01-01,1,2\n"), "COPY vans (time, lon, lat) FROM STDIN CSV")
	expect(t, problem(err), "42501*")
}

func TestCancelEndsOnlyTheStatement(t *testing.T) {
	_, conn := withVans(t)
	const rows = 100_000
	must(conn.PgConn().CopyFrom(ctx, strings.NewReader(strings.Repeat("2024-01-01,1,2\n", rows)), "COPY vans (time, lon, lat) FROM STDIN CSV"))
	// The result is far more than the sockets hold, so the statement is still running.
	result, _ := conn.Query(ctx, "SELECT lon || $1 FROM vans", strings.Repeat("x", 2000))
	if result.Next(); conn.PgConn().CancelRequest(ctx) != nil {
		t.Fatal("the request was not sent")
	}
	result.Close()
	expect(t, problem(result.Err()), "57014 canceling statement due to user request")
	expect(t, ask(conn, "SELECT 1"), "1")
}

func encode(messages ...pgproto3.FrontendMessage) (data []byte) {
	for _, m := range messages {
		data = must(m.Encode(data))
	}
	return data
}

// converse sends all that a client has to say, and returns the answer.
func converse(t testing.TB, address string, data []byte) []byte {
	conn := must(net.Dial("tcp", address)).(*net.TCPConn)
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = conn.Write(append(encode(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "x"}}), data...))
	_ = conn.CloseWrite()
	answer, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the session hangs")
	}
	return answer
}

var inSteps = encode(
	&pgproto3.Parse{Query: "select lon from vans where lat > $1 order by 1"}, &pgproto3.Bind{Parameters: [][]byte{[]byte("0")}}, &pgproto3.Describe{ObjectType: 'P'},
	&pgproto3.Execute{MaxRows: 2}, &pgproto3.Execute{MaxRows: 2}, &pgproto3.Sync{})

func TestAPortalGivesRowsInSteps(t *testing.T) {
	s, _ := withVans(t)
	kinds := ""
	for answer := converse(t, s.PGAddr(), append(inSteps, encode(&pgproto3.Terminate{})...)); len(answer) > 0; answer = answer[1+binary.BigEndian.Uint32(answer[1:]):] {
		kinds += string(answer[0])
	}
	_, kinds, _ = strings.Cut(kinds, "Z")
	expect(t, kinds, "12TDDsDCZ")
}

func FuzzWire(f *testing.F) {
	s, _ := withVans(f)
	f.Add(inSteps)
	for _, format := range []string{"", "csv", "binary"} {
		f.Add(encode(&pgproto3.Query{String: "copy vans (time, geom, note) from stdin " + format}, &pgproto3.CopyData{Data: []byte("2024-01-01\tPOINT(1 2)\t\\x41\"\n")}, &pgproto3.CopyDone{}))
	}
	f.Add(encode(&pgproto3.Parse{Query: "select $1::interval, $2::numeric, $3::geometry, 1 = any($4)"},
		&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{make([]byte, 16), make([]byte, 8), append([]byte{1, 1}, make([]byte, 19)...), make([]byte, 12)}, ResultFormatCodes: []int16{1}},
		&pgproto3.Execute{}, &pgproto3.Sync{}))
	f.Fuzz(func(t *testing.T, data []byte) { checkAnswer(t, converse(t, s.PGAddr(), data)) })
}

func checkAnswer(t *testing.T, answer []byte) {
	if _, text, found := bytes.Cut(answer, []byte("\x00CXX000\x00")); found {
		t.Errorf("an internal error: %q", text)
	}
}

func FuzzStatement(f *testing.F) {
	store := must(pyro.Open(f.TempDir()))
	f.Cleanup(func() { _ = store.Close() })
	run := func(text string) (err error) {
		session := statement.NewSession(statement.Env{Store: store})
		all, err := statement.Parse(text)
		for i := 0; i < len(all) && err == nil; i++ {
			var r *statement.Result
			if r, err = session.Run(ctx, all[i], nil); err == nil && r.Rows != nil {
				err = must(pgcopy.NewFormat(nil)).Write(io.Discard, r.Columns, r.Rows, r.Zone)
			}
		}
		return err
	}
	for seed := range uint64(60) {
		f.Add(newWriter(seed, []sample{{time.Unix(1e9, 0), 1, 2}}).statement())
	}
	f.Add("begin read only; set local time zone 'Asia/Tokyo'; explain analyze select E'\\101', $a$ $a$ from latest(trips); copy trips to stdout csv; rollback")
	must(0, run(tripsTable+"); INSERT INTO trips VALUES (now(), 1, 2, 'a', 1, 2, 3, now(), 'x', '{\"a\": [1]}')"))
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "drop") || strings.Contains(lower, "delete") {
			t.Skip()
		}
		if err := run(text); err != nil && (statement.State(err) == "XX000" || strings.Contains(err.Error(), "a column became")) {
			t.Error(err)
		}
	})
}
