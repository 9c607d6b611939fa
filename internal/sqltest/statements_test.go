package sqltest

import (
	"bytes"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

func TestStatements(t *testing.T) {
	_, conn := withVans(t)
	for line := range strings.Lines(strings.TrimSpace(`
select 7 / 2, 7 / 2.0, -7 % 2, 'a' || 1, E'\x41\'', $$'$$ => 3|3.5|-1|a1|A'|'
select * from vans where id = 'b' => 2024-03-02 08:30:00+00|2|1|b|∅||{}
select id, count(*), sum(speed) / count(*) from vans v group by v.id having count(speed) > 0 => a|2|15
select 30 / count(speed) from vans group by id having count(speed) > 0 => 15
select speed from vans order by 1 desc limit 2 => ∅ 20
select distinct id from vans order by id desc offset 1 => a
select count(*) from vans limit 0 => 
select 1 from vans where false group by 1 => 
select meta #>> '{fuel,1}', meta ? 'fuel' from vans order by time => 4|t ∅|∅ ∅|f
select ST_AsText(geom), ST_AsGeoJSON(geom), geom from vans where speed = 10 => POINT(1 1)|{"type":"Point","coordinates":[1,1]}|0101000020E6100000000000000000F03F000000000000F03F
select count(*) filter (where ST_Covers('POLYGON((1 1,5 1,5 5,1 1))', geom)), count(*) filter (where ST_Contains('POLYGON((1 1,5 1,5 5,1 1))', geom)) from vans => 3|0
select lon from vans order by geom <-> ST_Point(2.1, 0) limit 2 offset 1 => 1 5
select id from latest(vans) where geom && ST_MakeEnvelope(0, 0, 3, 3, 4326) => b
select id from latest(vans) where time < '2024-03-01 08:30Z' => 
select max(time) - min(time), date_bin('7 hours', min(time), '2024-03-01'), min(time at time zone 'Asia/Kolkata') from vans => 1 day 00:30:00|2024-03-01 07:00:00+00|2024-03-01 13:30:00
select column_name from information_schema.columns where table_name = 'vans' and data_type = 'text' order by ordinal_position => id note
select table_name, rows from sys.shards => vans|3
select count(*) from sys.queries => 0
explain select * from vans where ST_DWithin(geom, 'POINT(1 1)', 0.5) and id = 'a' => Scan vans   Index by id: "a"   Index by shape*
select * from vans join vans using (id) => 0A000 a join is not supported*
select * from vans a, vans b => 0A000 a join*
select (select 1) => 0A000 a subquery*
select sum(speed) over () from vans => 0A000 a window function*
update vans set speed = 1 => 0A000 UPDATE*
select ST_Buffer(geom, 1) from vans => 42883 the function st_buffer is not supported*
select ST_Intersects(geom::geography, 'POLYGON((1 1,5 1,5 5,1 1))') from vans => 0A000*
select ST_SetSRID(geom, 3857) from vans => 0A000 SRID 3857*
select sped from vans => 42703 table "vans" has no column "sped"; did you mean "speed"?*
select * from van => 42P01*
select id, speed from vans group by id => 42803*
select 1 / (speed - 10) from vans => 22012*
select * from vans where id = 1 => 42804*
select * from vans where speed = 'fast' => 22P02*
select 'NaN'::float8, substring('abc' from 2) => ∅|bc
select substring('a2' from '2') => 0A000*
select time + coalesce(null, interval '1 month') from vans => 0A000*
select ST_Distance(geom::geography, ST_Point(286, 40)) from vans => 22023*
select '2020010112'::timestamptz => 22P02*
delete from vans where 1 = 1 and id = 'nobody' => 
delete from vans where id = any('{}') => 
select '0102000000ffffff7f'::geometry => 22P02*
select '010700000001000000010700000000000000'::geometry => 22P02*
select ST_AsText(ST_MakeEnvelope(0, 0, 1, 1, 4326)::text::geometry) => POLYGON((0 0,0 1,1 1,1 0,0 0))
select meta #>> '{0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}' from vans => 54000*
select speed = any(array[10.4]::int[]), ST_Y(ST_Point(speed, 1)) from vans order by time => t|1 f|1 ∅|∅
set default_transaction_read_only = true => 
delete from vans => 25006*
set session characteristics as transaction read write => 
select speed, speed::text from vans order by speed => 42702*
selec 1 => 42601*
create table t (time timestamptz, lat float8, lon float8) => 0A000 list lon before lat*
insert into vans values (now(), 1, 2) => 42601 row 1 has 3 values for 7 columns*
insert into vans (time, geom) values (now(), ST_Point(1, 91)) => 22023*
alter table vans add column if not exists speed int, add ok boolean => 
insert into vans (time, geom, ok) values ('2024-03-03 01:00Z', 'SRID=4326;POINT(7 8)', true) => 
set time zone 'America/New_York' => 
select time, time::date, extract(hour from time), lat from vans where ok => 2024-03-02 20:00:00-05|2024-03-02|20|8
delete from vans where extract(hour from time) = 20 => 
select count(*) from vans => 3
drop table if exists absent, vans => 
select count(*) from pg_tables => 0`)) {
		text, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " => ")
		t.Run(text, func(t *testing.T) { expect(t, ask(conn, text), want) })
	}
}

func TestParametersStayValuesInEveryMode(t *testing.T) {
	_, conn := withVans(t)
	const odd = `'); DROP TABLE vans; -- %s $1 " \`
	at := time.Date(2024, 5, 1, 1, 2, 3, 4000, time.UTC)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		must(conn.Exec(ctx, "INSERT INTO vans (time, geom, id, speed, meta) VALUES ($1, ST_Point($2, $3), $4, $5, $6)", mode, at, 1.5, -2, odd, nil, `{"a": 1}`))
		var (
			id, meta  string
			when      time.Time
			age       pgtype.Interval
			speed     *int
			half, lat float64
		)
		err := conn.QueryRow(ctx, `SELECT id, meta ->> 'a', time, time - $1::timestamptz, speed, 1 / 2.0, ST_Y(geom) FROM vans
			WHERE id = ANY($2) AND time > $1::timestamptz - $3::interval AND note IS NULL LIMIT $4`, mode, at.Add(-time.Hour), []string{odd, "x"}, time.Minute, 1).
			Scan(&id, &meta, &when, &age, &speed, &half, &lat)
		if err != nil || id != odd || meta != "1" || !when.Equal(at) || age.Microseconds != 3600e6 || speed != nil || half != 0.5 || lat != -2 {
			t.Error(mode, err, id, meta, when, age, speed, half, lat)
		}
		expect(t, must(conn.Exec(ctx, "DELETE FROM vans WHERE id = $1", mode, odd)).String(), "DELETE 1")
	}
}

func TestRollbackNeverPretends(t *testing.T) {
	s, _ := withVans(t)
	db := must(sql.Open("pgx", urlOf(s.PGAddr())))
	defer func() { _ = db.Close() }()
	var n int
	tx := must(db.Begin())
	if err := errors.Join(tx.QueryRow("SELECT count(*) FROM vans WHERE speed > $1", 15).Scan(&n), tx.Rollback()); err != nil || n != 1 {
		t.Error(n, err)
	}
	tx = must(db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true}))
	_, err := tx.Exec("DELETE FROM vans")
	expect(t, problem(errors.Join(err, tx.Rollback())), "25006*")
	tx = must(db.Begin())
	must(tx.Exec("DELETE FROM vans WHERE id = 'b'"))
	expect(t, problem(tx.Rollback()), "25001 ROLLBACK cannot undo writes*")
	_, err = db.Exec("DELETE FROM vans WHERE speed = 10; SELECT 1 / 0")
	if !strings.Contains(problem(err), "1 writes, which stay") {
		t.Error(err)
	}
}

func TestCopyRoundTripsInEveryFormat(t *testing.T) {
	_, conn := withVans(t)
	must(conn.Exec(ctx, "INSERT INTO vans (time, lon, lat, note) VALUES (now(), 0.1, -0.2, $1), (now(), 3, 3, '\\N')", "a,\"b\"\t\\\r\nc"))
	const all = "SELECT * FROM vans ORDER BY time, lon"
	want := ask(conn, all)
	for _, format := range []string{"", "CSV HEADER", "(FORMAT csv, DELIMITER ';', NULL 'none')", "BINARY"} {
		var data bytes.Buffer
		must(conn.PgConn().CopyTo(ctx, &data, "COPY vans TO STDOUT "+format))
		must(conn.Exec(ctx, "DELETE FROM vans"))
		expect(t, must(conn.PgConn().CopyFrom(ctx, &data, "COPY vans FROM STDIN "+format)).String(), "COPY 5")
		expect(t, ask(conn, all), want)
	}
	_, err := conn.PgConn().CopyFrom(ctx, strings.NewReader("2024-01-01,POINT(1 2)\n2024-01-01,POINT(1 99)\n"), "COPY vans (time, geom) FROM STDIN CSV")
	expect(t, problem(err), "22023 COPY, line 2*")
	expect(t, ask(conn, all), want)
	expect(t, must(conn.PgConn().CopyFrom(ctx, strings.NewReader("lat,lon,time\r1,2,2024-01-01\r1,2,2024-01-02\r"), "COPY vans FROM STDIN CSV HEADER")).String(), "COPY 2")
	must(conn.CopyFrom(ctx, pgx.Identifier{"vans"}, []string{"time", "lon", "lat", "speed"}, pgx.CopyFromRows([][]any{{time.Now(), 1.0, 2.0, 77}})))
	expect(t, ask(conn, "SELECT lat FROM vans WHERE speed = 77"), "2")
}

func TestDriversAreToldTheZoneInWhichAResultWasWorkedOut(t *testing.T) {
	s, conn := withVans(t)
	store := must(client.Dial(s.Addr()))
	defer func() { _ = store.Close() }()
	storetest.Must(t, store.AlterTable(ctx, "vans", query.Alteration{Zone: new("Asia/Tokyo")}))
	for _, step := range [][2]string{{"select 1", "UTC"}, {"select time from vans", "Asia/Tokyo"}, {"set time zone 'UTC'", "UTC"}, {"select time from vans", "UTC"}} {
		must(conn.Exec(ctx, step[0]))
		expect(t, conn.PgConn().ParameterStatus("TimeZone"), step[1])
	}
}
