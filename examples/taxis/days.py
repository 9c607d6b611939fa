import sys

import pandas as pd
import psycopg

with psycopg.connect(sys.argv[1]) as db:
    rows = db.execute("SELECT time::date AS day, count(*) AS trips FROM trips GROUP BY 1 ORDER BY 1")
    days = pd.DataFrame(rows.fetchall(), columns=[column.name for column in rows.description])
print(days.to_csv(index=False), end="")
