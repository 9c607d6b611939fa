package ask

import "slices"

type param = Param[Question]

var (
	shapeParams = []param{
		{"bbox", "rows in a box, `W,S,E,N` in degrees", func(q *Question) any { return &q.bbox }},
		{"circle", "rows in a circle, `LON,LAT,RADIUS`, the radius like 500m or 2km", func(q *Question) any { return &q.circle }},
		{"within", "rows in a `polygon`: WKT, GeoJSON, or a file of either or of GeoParquet", func(q *Question) any { return &q.within }},
		{"along", "rows near a `line`: WKT, GeoJSON, or a file of either or of GeoParquet", func(q *Question) any { return &q.along }},
		{"buffer", "the `distance` from the line of --along, or else around each of --zones, like 50m", func(q *Question) any { return &q.buffer }},
	}
	filterParams = []param{
		{"from", "rows at this `time` or later, like 2024-02-13 or '2024-02-13 08:00'", func(q *Question) any { return &q.from }},
		{"to", "rows before this `time`", func(q *Question) any { return &q.to }},
		{"id", "rows with this `id`", func(q *Question) any { return &q.Query.ID }},
		{"where", "rows that meet a SQL `condition`, like \"fare > 20 and payment = 'CRD'\"", func(q *Question) any { return &q.Query.Where }},
		{"tz", "the time `zone` to use in place of the table's, like America/New_York", func(q *Question) any { return &q.Query.TimeZone }},
	}
	latestParams = []param{
		{"latest", "only each id's newest row before --to or now, if that row meets the selection", func(q *Question) any { return &q.Query.Latest }},
		{"max-age", "with --latest, leave out ids that have been silent for longer, like 10m or 2d", func(q *Question) any { return (*Duration)(&q.Query.MaxAge) }},
	}
	zoneParams = []param{
		{"zones", "a `file` of named polygons, or with --buffer of points or lines: GeoJSON, GeoParquet, or CSV with WKT or lon and lat", func(q *Question) any { return &q.zones }},
		{"zone-name", "the `property` that holds each zone's name", func(q *Question) any { return &q.zoneName }},
	}
	selectParam = param{"select", "the `columns` or expressions to print, with commas between them", func(q *Question) any { return &q.Query.Columns }}
	stayParam   = param{"min-stay", "leave out visits whose rows span less, like 5m", func(q *Question) any { return (*Duration)(&q.visits.MinStay) }}
	stepParams  = slices.Concat(zoneParams, []param{
		{"by", "group by a `key`: a column, an expression, time:15m, hour, weekday, grid:0.002, tile:15, s2:13 or zone", func(q *Question) any { return &q.Query.By }},
		{"agg", "the `aggregates` to compute, like 'count,avg(fare) as mean'", func(q *Question) any { return &q.Query.Aggregates }},
		selectParam,
		{"order-by", "sort by these `columns` or expressions, like 'fare desc,time'", func(q *Question) any { return &q.Query.OrderBy }},
		{"offset", "skip the first `N` of the ordered rows", func(q *Question) any { return &q.Query.Offset }},
		{"limit", "stop after `N` rows", func(q *Question) any { return &q.Query.Limit }},
		{"any-replica", "in a cluster, let any replica answer, which needs no majority but may miss recent writes", func(q *Question) any { return &q.Query.AnyReplica }},
	})
	outputParams = []param{
		{"count", "print only the number of rows", func(q *Question) any { return &q.Count }},
		{"explain", "say how much work the query took", func(q *Question) any { return &q.explain }},
		{"format", FormatUsage(formatNames()), func(q *Question) any { return &q.Output.Name }},
	}
)

// The parameters of each kind of question.
var (
	SelectionParams = slices.Concat(shapeParams, filterParams)
	QueryParams     = slices.Concat(SelectionParams, latestParams, []param{
		{"nearest", "only the K closest rows, `LON,LAT,K`, in order and with their distance_m", func(q *Question) any { return &q.nearest }},
	}, stepParams, []param{
		{"outlines", "add each cell's or zone's polygon as a column; GeoJSON and Parquet have them anyway", func(q *Question) any { return &q.Query.Outlines }},
		{"track", "write each id's path as a GeoJSON line, or a GPX track", func(q *Question) any { return &q.Track }},
		{"gap", "with --track, cut a line at a longer silence", func(q *Question) any { return (*Duration)(&q.gap) }},
		{"slices", "print at most `N` time ranges that share the rows evenly, for separate workers", func(q *Question) any { return &q.slices }},
	}, outputParams)
	VisitsParams = slices.Concat(SelectionParams, []param{
		stayParam, {"gap", "end a visit at a longer silence", func(q *Question) any { return (*Duration)(&q.visits.Gap) }},
	}, stepParams, outputParams)
	WatchParams = slices.Concat(SelectionParams, zoneParams, []param{
		stayParam,
		{"rows", "print the selected rows as they arrive, in place of events", func(q *Question) any { return &q.rows }},
		selectParam,
		{"resume", "go on after this `cursor`, from a watch with the same selection", func(q *Question) any { return &q.Resume }},
		{"format", "the `format`: table, csv or ndjson (default: a table on a terminal; else csv)", func(q *Question) any { return &q.Output.Name }},
	})
	DeleteParams = slices.Concat(SelectionParams, []param{
		{"purge", "return only once the rows' bytes are gone from every file and replica", func(q *Question) any { return &q.Purge }},
	})
	TileParams = slices.Concat(filterParams, latestParams, []param{
		selectParam, {"max-points", "", func(q *Question) any { return &q.MaxPoints }},
	})
)
