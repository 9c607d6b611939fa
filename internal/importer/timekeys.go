package importer

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// These match squashed names.
var (
	enteredName = newNamePattern(`created|creation|inserted|received|rcv$|ingested|reported|rptd`)
	revisedName = newNamePattern(`updated|(?:^|last)update|modified|edited|closed|^due`)
	timeName    = newNamePattern(`time|date|datum|fecha|epoch|unix|^ts$|tst$|^t$|^when$|edat$`)
	theTimeName = newNamePattern(`^(?:time|timestamp|datetime|ts|epoch)(?:utc)?$`)
	clockName   = newNamePattern(`^(?:acq|utc|gps|local|event|obs|pickup|start|crash)?(?:time|hhmm(?:ss)?|uhrzeit|heure|hora)(?:utc|gmt|ofday|occ)?$`)
	timeWords   = newNamePattern(`date|time|day|utc`)
	clockValue  = regexp.MustCompile(`^\d\d?:\d\d`)

	// partNames are of a year, month, day, hour, minute and second, between the words of a role.
	partNames = []*namePattern{
		newNamePattern(`^(.*?)(?:year|yr|yyyy|yy)(.*)$`), newNamePattern(`^(.*?)(?:month|mon|mo|mm)(.*)$`),
		newNamePattern(`^(.*?)(?:dayofmonth|day|dy|dd)(.*)$`), newNamePattern(`^(.*?)(?:hourofday|hour|hr|hh)(.*)$`),
		newNamePattern(`^(.*?)(?:minute|min|mn|mm)(.*)$`), newNamePattern(`^(.*?)(?:second|sec|ss)(.*)$`),
	}
)

const dateParts, hourPart = 3, 3

// timeFields are the fields that make a time.
type timeFields struct {
	// date is one with a date or a whole time, or else a year, a month and a day.
	date []int
	// clock is none, or one with the time of day, or else, if inHours, an hour and perhaps a minute and a second.
	clock   []int
	inHours bool
	// suffix has AM or PM, or an offset, or both.
	suffix []int
}

func (t *timeFields) all() []int { return slices.Concat(t.date, t.clock, t.suffix) }

// judgeTimes returns the forms of a field's first values, if most of them are times, and otherwise 0.
func (o Options) judgeTimes(h *head, i int) (forms formats.TimeForm) {
	parser, balance := formats.NewTimeParser(nil), 0
	parser.Format = o.TimeFormat
	for _, text := range h.values(&h.fields[i]) {
		if _, form, _ := parser.Parse(cutDayZero(text)); form != 0 && form != formats.UnknownUnit {
			forms, balance = forms|form, balance+1
		} else {
			balance--
		}
	}
	if balance < 0 {
		return 0
	}
	return forms
}

// The ranks of a candidate for the time, best first.
const (
	timeOfPosition = iota // pickup_time, beside pickup_lon
	plainTime
	startTime
	otherNamedTime
	unreadableTime // it is called time: better to say what is wrong with it than to take another
	unnamedTime
	dayOnly
	endTime
	enteredTime // bookkeeping: when the row was written down, not when it happened
	revisedTime
	notTime
)

func rankTime(name, role string, forms formats.TimeForm) int {
	named := timeName.matches(name)
	switch {
	case forms == 0 && theTimeName.matches(name):
		return unreadableTime
	case forms == 0, (forms&formats.Dates == 0 || forms&formats.Compact != 0) && !named:
		return notTime
	case revisedName.matches(name) && !revisedName.matches(role):
		return revisedTime
	case enteredName.matches(name) && !enteredName.matches(role):
		return enteredTime
	case endName.matches(name) && !endName.matches(role):
		return endTime
	case forms&(formats.HasClock|formats.EpochUnits) == 0:
		return dayOnly
	case role != "" && strings.Contains(name, role):
		return timeOfPosition
	case theTimeName.matches(name) || name == "date":
		return plainTime
	case startName.matches(name):
		return startTime
	case named:
		return otherNamedTime
	}
	return unnamedTime
}

func (o Options) findTime(h *head, role string, taken []int) (timeFields, error) {
	if o.Time != "" {
		return o.namedTime(h)
	}
	names, best, bestRank, day, dayRank := h.names(), -1, notTime, -1, notTime
	for i := range names {
		if names[i] = squash(names[i]); slices.Contains(taken, i) {
			names[i] = ""
			continue
		}
		forms := o.judgeTimes(h, i)
		if rank := rankTime(names[i], role, forms); rank < bestRank {
			best, bestRank = i, rank
		}
		if rank := rankTime(names[i], role, forms|formats.HasClock); rank < dayRank && forms&formats.Dates != 0 && forms&formats.HasClock == 0 {
			day, dayRank = i, rank
		}
	}
	if bestRank >= unreadableTime && bestRank != unnamedTime {
		if day >= 0 && (dayRank <= bestRank || bestRank == unreadableTime) {
			if t := h.withClock([]int{day}, names, true); t.clock != nil {
				return t, nil
			}
		}
		if date, _ := findParts(names, 0, dateParts, nil); len(date) == dateParts {
			if t := h.withClock(date, names, true); t.clock != nil || bestRank > dayOnly {
				return t, nil
			}
		}
	}
	if best < 0 {
		return timeFields{}, fault.Invalid.Errorf("the file has no column of times like 2024-02-13 08:00:00 or 1714564800. "+
			"If it does have one, name it with --time, and any other spelling with --time-format, such as excel for day numbers. %s", listColumns(h.names()))
	}
	// Spreadsheets and databases pad a date with midnight.
	if h.allAre(best, func(v []byte) bool { return len(cutMidnight(v)) < len(v) }) {
		return h.withClock([]int{best}, names, false), nil
	}
	return timeFields{date: []int{best}}, nil
}

// findParts returns the fields of the parts of a time from first on, as far as there are any that share a role.
func findParts(names []string, first, end int, taken []int) (best []int, role string) {
	var roles []string
	found := map[string][]int{}
	for n, part := range partNames[first:end] {
		for i, name := range names {
			words := part.parts(name)
			if words == nil || slices.Contains(taken, i) {
				continue
			}
			if own := timeWords.without(words[1] + words[2]); len(found[own]) == n && !slices.Contains(found[own], i) {
				found[own], roles = append(found[own], i), append(roles, own)
			}
		}
	}
	for _, own := range roles {
		if parts := found[own]; len(parts) > len(best) || len(parts) == len(best) && rankRole(own) < rankRole(role) {
			best, role = parts, own
		}
	}
	return best, role
}

var (
	halfDay     = regexp.MustCompile(`^(?i)[ap]\.?m\.?$`)
	offsetValue = regexp.MustCompile(`^(?:Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d:?\d\d)$`)
	offsetName  = newNamePattern(`zone|^tz|offset`)
)

// findSuffixes returns the fields right after those of a time that complete it.
func (o Options) findSuffixes(h *head, parts []int) (suffix []int) {
	next := slices.Max(parts) + 1
	if next < len(h.fields) && h.allAre(next, halfDay.Match) && !h.allAre(next-1, func(v []byte) bool { return bytes.ContainsAny(v, "Mm") }) {
		// A column that only repeats what a 24-hour clock says is no part of it.
		if !slices.ContainsFunc(h.values(&h.fields[next-1]), lateHour.Match) {
			suffix, next = append(suffix, next), next+1
		}
	}
	if next < len(h.fields) && offsetName.matches(squash(h.fields[next].name)) && h.allAre(next, offsetValue.Match) &&
		!utcName.matches(h.fields[parts[0]].name) && o.judgeTimes(h, parts[0])&formats.Local != 0 {
		suffix = append(suffix, next)
	}
	return suffix
}

var lateHour = regexp.MustCompile(`(?:^|[ T])(?:00?|1[3-9]|2\d)(?::|$)`)

// withClock finds the time of day that goes with a date. Unless it may guess, that must be named for it.
func (h *head) withClock(date []int, names []string, mayGuess bool) timeFields {
	stem := func(name string) string { return timeWords.without(name) }
	role := stem(names[date[0]])
	if len(date) == dateParts {
		_, role = findParts(names, 0, dateParts, nil)
	}
	clock, best := -1, 0
	for i, name := range names {
		values, score := h.values(&h.fields[i]), 0
		if name == "" || slices.Contains(date, i) || len(values) == 0 {
			continue
		}
		switch colon := clockValue.Match(cutDayZero(values[0])); {
		case !colon && !isDigitClock(values[0]):
		case strings.Contains(name, "time") && stem(name) == role:
			score = 3
		case clockName.matches(name):
			score = 2
		case colon && mayGuess && !endName.matches(name) && !spanName.matches(name):
			score = 1
		}
		if score > best {
			clock, best = i, score
		}
	}
	if hours, own := findParts(names, hourPart, len(partNames), date); best < 2 && mayGuess && hours != nil && (own == role || own == "") {
		return timeFields{date: date, clock: hours, inHours: true}
	} else if clock >= 0 {
		return timeFields{date: date, clock: []int{clock}}
	}
	return timeFields{date: date}
}

var spanName = newNamePattern(`duration|elapsed|pace|delay|wait|sun`)

// namedTime reads --time: a column, or several with commas between them.
func (o Options) namedTime(h *head) (t timeFields, err error) {
	names := h.names()
	wanted := strings.Split(o.Time, ",")
	if slices.ContainsFunc(names, func(name string) bool { return table.SameName(name, o.Time) }) {
		wanted = []string{o.Time}
	}
	for _, name := range wanted {
		i, err := findNamed(names, table.Time, name)
		if err != nil {
			return t, err
		}
		t.date = append(t.date, i)
	}
	if last := len(t.date) - 1; last == 0 || o.TimeFormat != nil {
		return t, nil
	} else if h.allAre(t.date[last], halfDay.Match) || h.allAre(t.date[last], offsetValue.Match) && !h.allAre(t.date[last], isDigitClock) {
		t.date, t.suffix = t.date[:last], t.date[last:]
	}
	n := 1
	if len(t.date) >= dateParts && o.judgeTimes(h, t.date[0])&formats.Dates == 0 {
		n = dateParts
	}
	if t.date, t.clock = t.date[:n], t.date[n:]; len(t.clock) > 3 {
		return t, fault.Invalid.Errorf("--time %q is not a date, or a year, month and day, and then a time of day, or an hour, minute and second; for other parts, give --time-format", o.Time)
	}
	if len(t.clock) > 1 && h.allAre(t.clock[0], clockValue.Match) {
		return t, fault.Invalid.Errorf("--time %q has more parts after a whole time of day; say what they are with --time-format", o.Time)
	}
	t.inHours = len(t.clock) > 1 || len(t.clock) == 1 && partNames[hourPart].matches(squash(names[t.clock[0]])) && !clockName.matches(squash(names[t.clock[0]]))
	return t, nil
}
