package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// These match squashed names. The groups around a coordinate's word are its role, such as
// pickup, which a longitude and a latitude must share.
var (
	lonName     = regexp.MustCompile(`^(.*?)(?:longitude?|long|lon|lng)(.*)$`)
	latName     = regexp.MustCompile(`^(.*)(?:latitude?|lat)(.*)$`)
	unitSuffix  = regexp.MustCompile(`(?:deg|degrees)?[enw]?$`)
	startName   = regexp.MustCompile(`pickup|start|begin|origin|depart|^from`)
	endName     = regexp.MustCompile(`dropoff|^end|end(?:ed)?(?:at|time|date.*)?$|stop|dest|arriv|^to$|^eta|updated|modified`)
	enteredName = regexp.MustCompile(`created|creation|inserted|received|ingested`)
	revisedName = regexp.MustCompile(`updated|(?:^|last)update|modified|closed|^due`)
	timeName    = regexp.MustCompile(`time|date|epoch|unix|^ts$|^t$|^when$|edat$`)
	theTimeName = regexp.MustCompile(`^(?:time|timestamp|datetime|ts|epoch)(?:utc)?$`)
	clockName   = regexp.MustCompile(`^(?:acq|utc|gps|local|event|obs|pickup|start|crash)?(?:time|hour)(?:utc|ofday|occ)?$`)
)

// idNames say that a column identifies the thing itself, in order of preference.
var idNames = strings.Fields(`mmsi icao24 medallion imei deviceid vehicleid vesselid shipid sensorid
	stationid trackerid assetid taxiid busid bikeid aircraftid animalid trackid id`)

// squash reduces a name to its letters and digits, in lower case.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// isHeader reports whether a line names a position, as a title above the header does not.
func (o Options) isHeader(names []string) bool {
	_, _, err := o.findPosition(names)
	return err == nil
}

// findKeys returns the file's columns for time, lon, lat and, if it has one, id.
func (o Options) findKeys(header []string, head *formats.Records) ([]int, error) {
	lon, lat, err := o.findPosition(header)
	if err != nil {
		return nil, err
	}
	role, _ := roleOf(header[lon], lonName, "x")
	time, err := o.findTime(header, head, role, []int{lon, lat})
	if err != nil {
		return nil, err
	}
	keys := []int{time, lon, lat}
	id, err := o.findID(header, keys)
	if err != nil {
		return nil, err
	} else if id >= 0 {
		keys = append(keys, id)
	}
	for i, key := range keys {
		if first := slices.Index(keys, key); first < i {
			return nil, fault.Invalid.Errorf("column %q cannot be both %s and %s", header[key], table.Keys()[first].Name, table.Keys()[i].Name)
		}
	}
	return keys, nil
}

// findNamed returns the column that a flag names.
func findNamed(header []string, flag, name string) (int, error) {
	for _, form := range []func(string) string{strings.TrimSpace, table.Fold, squash} {
		if i := slices.IndexFunc(header, func(column string) bool { return form(name) != "" && form(column) == form(name) }); i >= 0 {
			return i, nil
		}
	}
	return -1, fault.Invalid.Errorf("--%s %q: the file has no such column. %s", flag, name, listColumns(header))
}

func listColumns(header []string) string {
	const most = 40
	var names []string
	for _, name := range header[:min(len(header), most)] {
		names = append(names, fmt.Sprintf("%.60s", name))
	}
	if len(header) > most {
		names = append(names, "…")
	}
	return "Its columns are: " + strings.Join(names, ", ")
}

const axisRole = "x and y"

// roleOf returns what a coordinate's name says besides which coordinate it is.
func roleOf(name string, word *regexp.Regexp, axis string) (role string, ok bool) {
	name = squash(name)
	if name == axis {
		return axisRole, true
	}
	parts := word.FindStringSubmatch(name)
	if parts == nil {
		return "", false
	}
	return parts[1] + unitSuffix.ReplaceAllString(parts[2], ""), true
}

func rankRole(role string) int {
	switch {
	case role == "":
		return 0
	case role == axisRole:
		return 4
	case startName.MatchString(role):
		return 1
	case endName.MatchString(role):
		return 3
	}
	return 2
}

// candidates returns the columns that may hold a coordinate, and their roles.
func candidates(header []string, flag, given string, word *regexp.Regexp, axis string) (columns []int, roles []string, err error) {
	if given != "" {
		column, err := findNamed(header, flag, given)
		role, _ := roleOf(given, word, axis)
		return []int{column}, []string{role}, err
	}
	for i, name := range header {
		if len(name) > table.MaxNameBytes {
			continue
		}
		if role, ok := roleOf(name, word, axis); ok {
			columns, roles = append(columns, i), append(roles, role)
		}
	}
	return columns, roles, nil
}

func (o Options) findPosition(header []string) (lon, lat int, err error) {
	lons, lonRoles, lonErr := candidates(header, table.Lon, o.Lon, lonName, "x")
	lats, latRoles, latErr := candidates(header, table.Lat, o.Lat, latName, "y")
	if err := cmp.Or(lonErr, latErr); err != nil {
		return 0, 0, err
	}
	if o.Lon != "" && o.Lat != "" {
		return lons[0], lats[0], nil
	}
	best := -1
	for i, role := range lonRoles {
		if j := slices.Index(latRoles, role); j >= 0 && lats[j] != lons[i] && (best < 0 || rankRole(role) < best) {
			lon, lat, best = lons[i], lats[j], rankRole(role)
		}
	}
	if best < 0 {
		return 0, 0, fault.Invalid.Errorf("the file has no coordinates: no two columns are named like a longitude and a latitude. "+
			"If it does have them, name them with --lon and --lat. %s", listColumns(header))
	}
	return lon, lat, nil
}

// judgeTimes returns the forms of a column's first values, if most of them are times, and otherwise 0.
func judgeTimes(head *formats.Records, column int) (forms formats.TimeForm) {
	parser, balance := formats.NewTimeParser(nil), 0
	for row := range min(len(head.Rows), 200) {
		text, quoting := head.Columns[column].Cell(row)
		if _, form, _ := parser.Parse(text); form != 0 && form != formats.UnknownUnit {
			forms, balance = forms|form, balance+1
		} else if formats.Nullness(text, quoting) == formats.NotNull {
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
	named := timeName.MatchString(name)
	switch {
	case forms == 0 && theTimeName.MatchString(name):
		return unreadableTime
	case forms == 0, forms&formats.Dates == 0 && !named:
		return notTime
	case revisedName.MatchString(name) && !revisedName.MatchString(role):
		return revisedTime
	case enteredName.MatchString(name) && !enteredName.MatchString(role):
		return enteredTime
	case endName.MatchString(name) && !endName.MatchString(role):
		return endTime
	case forms&(formats.HasClock|formats.EpochUnits) == 0:
		return dayOnly
	case role != "" && strings.Contains(name, role):
		return timeOfPosition
	case theTimeName.MatchString(name) || name == "date":
		return plainTime
	case startName.MatchString(name):
		return startTime
	case named:
		return otherNamedTime
	}
	return unnamedTime
}

func (o Options) findTime(header []string, head *formats.Records, role string, taken []int) (int, error) {
	if o.Time != "" {
		return findNamed(header, table.Time, o.Time)
	}
	best, bestRank, day, clock := -1, notTime, -1, -1
	for i, name := range header {
		if slices.Contains(taken, i) {
			continue
		}
		name, forms := squash(name), judgeTimes(head, i)
		rank := rankTime(name, role, forms)
		if rank < bestRank {
			best, bestRank = i, rank
		}
		if day < 0 && (rank == dayOnly || name == "day") {
			day = i
		} else if clock < 0 && forms == 0 && (clockName.MatchString(name) || holdsClock(head, i)) {
			clock = i
		}
	}
	switch {
	case bestRank >= unreadableTime && bestRank != unnamedTime && day >= 0 && clock >= 0:
		return 0, fault.Invalid.Errorf("the time is split over columns such as %q and %q: join them into one, or give --time with a column of dates to keep only the day",
			header[day], header[clock])
	case best < 0:
		return 0, fault.Invalid.Errorf("the file has no column of times like 2024-02-13 08:00:00 or 1714564800. If it does have one, name it with --time. %s", listColumns(header))
	}
	return best, nil
}

var clockValue = regexp.MustCompile(`^\d\d?:\d\d`)

func holdsClock(head *formats.Records, column int) bool {
	if len(head.Rows) == 0 {
		return false
	}
	text, _ := head.Columns[column].Cell(0)
	return clockValue.Match(text)
}

// findID returns -1 if the rows are to have no id.
func (o Options) findID(header []string, taken []int) (int, error) {
	keys := table.Keys()
	switch {
	case o.ID != nil && *o.ID == "":
		return -1, nil
	case o.ID != nil:
		return findNamed(header, table.ID, *o.ID)
	case len(header) >= len(keys) && slices.EqualFunc(header[:len(keys)], keys, func(name string, key table.Field) bool { return name == key.Name }):
		return len(keys) - 1, nil // Pyro wrote this file, so the choice has been made
	}
	squashed := make([]string, len(header))
	for i, name := range header {
		if !slices.Contains(taken, i) {
			squashed[i] = squash(name)
		}
	}
	for _, name := range idNames {
		if i := slices.Index(squashed, name); i >= 0 {
			return i, nil
		}
	}
	return -1, nil
}
