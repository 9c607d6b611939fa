package plan

const beforeGrouping = "a condition picks rows, before they are grouped"

var (
	whereAdvice = map[string]string{
		"hour":    "write extract(hour from time)",
		"weekday": "write extract(isodow from time), where Monday is 1",
		"count":   beforeGrouping,
		"zone":    beforeGrouping,
	}
	keyAdvice = map[string]string{
		"minute": "group by time:1m", "day": "group by time:1d", "date": "group by time:1d",
		"week": "group by time:1w", "month": "group by time:1mo", "year": "group by time:1y",
	}
)
