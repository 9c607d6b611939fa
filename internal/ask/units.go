package ask

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ParseNumbers reads exactly n numbers with commas between them.
func ParseNumbers(text string, n int) (numbers []float64, ok bool) {
	for field := range strings.SplitSeq(text, ",") {
		number, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, number)
	}
	return numbers, len(numbers) == n
}

const distanceUnits = "the units are m, km, ft, mi and nmi"

var metersPer = map[string]float64{"": 1, "m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.344, "nmi": 1852}

func parseDistance(text string) (meters float64, ok bool) {
	lower := strings.ToLower(strings.TrimSpace(text))
	number := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz")
	n, ok := ParseNumbers(number, 1)
	unit := metersPer[lower[len(number):]]
	if !ok || unit == 0 {
		return 0, false
	}
	meters = n[0] * unit
	return meters, 0 <= meters && meters < math.Inf(1)
}

// Duration is a flag's value that takes what time.ParseDuration does, and days and weeks too.
type Duration time.Duration

var daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)

// Set parses the text.
func (d *Duration) Set(text string) error {
	parsed, err := time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		count, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		hours := map[byte]float64{'d': 24, 'w': 7 * 24}[part[len(part)-1]]
		return strconv.FormatFloat(count*hours, 'f', -1, 64) + "h"
	}))
	if err != nil || parsed < 0 {
		return errors.New("give a duration like 90s, 15m, 1h30m, 2d or 1w")
	}
	*d = Duration(parsed)
	return nil
}

func (d *Duration) String() string {
	if *d == 0 {
		return "0" // which help does not show as a default
	}
	if days := time.Duration(*d) / (24 * time.Hour); days*24*time.Hour == time.Duration(*d) {
		return strconv.Itoa(int(days)) + "d"
	}
	return time.Duration(*d).String()
}

// Type names the value in a command's help.
func (*Duration) Type() string { return "duration" }
