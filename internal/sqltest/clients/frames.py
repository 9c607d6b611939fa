import datetime
import sys
import warnings

import pandas
import psycopg

warnings.simplefilter("ignore")  # pandas would rather have SQLAlchemy
with psycopg.connect(sys.argv[1]) as conn:
    with conn.cursor().copy("COPY vans (time, lon, lat, id, speed) FROM STDIN") as copy:
        copy.write_row((datetime.datetime(2024, 3, 2, 9), 3.5, 4, "c\td", 5))
    conn.commit()
    for _ in range(8):  # psycopg prepares a statement that it sees often
        frame = pandas.read_sql(
            "SELECT date_trunc('day', time) AS day, count(*) AS n, avg(speed) FROM vans"
            " WHERE time >= %s AND lon < %s AND id <> ALL(%s) GROUP BY 1 ORDER BY 1",
            conn, params=(datetime.date(2024, 1, 1), 6, ["x"]))
    assert list(frame.n) == [2, 2] and list(frame["avg"]) == [15, 5], frame
    assert frame.day[1] == pandas.Timestamp("2024-03-02", tz="UTC"), frame
    row = conn.execute("SELECT meta, time::date, time - %s, speed / 4.0 FROM vans WHERE speed = %s",
                       (datetime.datetime(2024, 3, 1, tzinfo=datetime.timezone.utc), 10), binary=True).fetchone()
    assert row == ({"fuel": [3, 4]}, datetime.date(2024, 3, 1), datetime.timedelta(hours=8), 2.5), row
    conn.rollback()
print("ok")
