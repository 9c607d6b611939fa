package formats

import "strings"

var monthNames = strings.Fields("january february march april may june july august september october november december")

var weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")

// timeScanner reads the parts of a written time from left to right.
type timeScanner struct {
	text   []byte
	pos    int
	failed bool
	basic  bool // the date had no separators, so the clock need have none
}

func (s *timeScanner) peek() byte {
	if s.pos < len(s.text) {
		return s.text[s.pos]
	}
	return 0
}

func (s *timeScanner) take(c byte) bool {
	found := s.peek() == c
	if found {
		s.pos++
	}
	return found
}

// takeSpace also takes the narrow no-break space that some locales put before AM and PM.
func (s *timeScanner) takeSpace() bool {
	start := s.pos
	for s.take(' ') {
	}
	if rest := s.text[s.pos:]; len(rest) > 3 && string(rest[:3]) == "\u202f" {
		s.pos += 3
	}
	return s.pos > start
}

func (s *timeScanner) takeWord(word string) bool {
	found := len(s.text)-s.pos >= len(word) && isWord(s.text[s.pos:s.pos+len(word)], word)
	if found {
		s.pos += len(word)
	}
	return found
}

func (s *timeScanner) need(ok bool) { s.failed = s.failed || !ok }

func (s *timeScanner) number(minDigits, maxDigits int) (value int) {
	start := s.pos
	for ; s.pos-start < maxDigits && isDigit(s.peek()); s.pos++ {
		value = value*10 + int(s.text[s.pos]-'0')
	}
	s.need(s.pos-start >= minDigits)
	return value
}

// name takes one of some English names, whole or cut short, and returns its number from 1, or 0.
func (s *timeScanner) name(names []string) int {
	if s.peek() < 'A' {
		return 0
	}
	for i, name := range names {
		if s.takeWord(name[:3]) {
			for n := 3; n < len(name) && s.takeWord(name[n:n+1]); {
				n++
			}
			return i + 1
		}
	}
	return 0
}

// twoDigits returns the number at text[i:i+2], or one above 9999 if there is none.
func twoDigits(text []byte, i int) int {
	tens, ones := text[i]-'0', text[i+1]-'0'
	if tens > 9 || ones > 9 {
		return 10000
	}
	return int(tens)*10 + int(ones)
}

// date returns the form 0 if there is no date. One that starts with two small numbers is
// returned as if it were day-first.
func (s *timeScanner) date() (year, month, day int, form TimeForm) {
	text := s.text
	if len(text) < len("1/2/24") {
		return 0, 0, 0, 0
	}
	if len(text) >= len("2024-02-13") && text[4] == '-' && text[7] == '-' {
		year, month, day = twoDigits(text, 0)*100+twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
		if max(year, month, day) <= 9999 {
			s.pos = len("2024-02-13")
			return year, month, day, YearFirst
		}
	}
	if year, month, day, form = s.looseDate(); s.failed {
		form = 0
	}
	return year, month, day, form
}

func (s *timeScanner) looseDate() (year, month, day int, form TimeForm) {
	if s.name(weekdayNames) > 0 {
		s.take(',')
		s.need(s.takeSpace())
	}
	if month = s.name(monthNames); month > 0 {
		s.take('.')
		s.need(s.takeSpace() || s.take('-'))
		day = s.number(1, 2)
		s.take(',')
		s.need(s.takeSpace() || s.take('-'))
		return s.number(4, 4), month, day, MonthName
	}
	start := s.pos
	first := s.number(1, 8)
	digits, separator := s.pos-start, s.peek()
	if s.basic = digits == 8 && (separator == 'T' || separator == ' '); s.basic {
		return first / 10000, first / 100 % 100, first % 100, YearFirst
	} else if s.failed || digits == 3 || digits > 4 || strings.IndexByte("-/. ", separator) < 0 {
		return 0, 0, 0, 0
	}
	s.pos++
	if month = s.name(monthNames); month > 0 {
		form = MonthName
	} else {
		s.need(separator != ' ')
		month = s.number(1, 2)
	}
	s.need(s.take(separator))
	if digits == 4 {
		return first, month, s.number(1, 2), YearFirst
	}
	year, short := s.year()
	switch {
	case form == MonthName:
	case separator == '.' && month <= 12: // no locale puts the month first with dots
		form = DayFirst
	case month > 12 && first <= 12:
		form = MonthFirst
	case first > 12 && month <= 12 && short == 0: // 24/02/13 may start with its year
		form = DayFirst
	default:
		form = EitherOrder
	}
	return year, month, first, form | short
}

// year puts one of two digits in 1969 to 2068, as POSIX does.
func (s *timeScanner) year() (int, TimeForm) {
	start := s.pos
	year := s.number(2, 4)
	if s.need(s.pos-start != 3); s.pos-start == 4 {
		return year, 0
	}
	return 1969 + (year+31)%100, ShortYear
}

// clock returns the microseconds since midnight, and the form 0 if the text ends with its date.
func (s *timeScanner) clock() (micros int64, form TimeForm) {
	rest := s.text[s.pos:]
	if len(rest) == 0 {
		return 0, 0
	}
	var hour, minute, second int
	if len(rest) >= len("T08:00:00") && (rest[0] == 'T' || rest[0] == ' ') && rest[3] == ':' && rest[6] == ':' && rest[1] != ' ' {
		hour, minute, second = twoDigits(rest, 1), twoDigits(rest, 4), twoDigits(rest, 7)
		s.pos += len("T08:00:00")
	} else {
		s.take(',')
		s.need(s.takeWord("t") || s.takeSpace())
		hour = s.number(1, 2)
		s.need(s.take(':') || s.basic)
		minute = s.number(2, 2)
		if s.take(':') || s.basic && isDigit(s.peek()) {
			second = s.number(2, 2)
		} else {
			s.need(s.peek() != '.' && s.peek() != ',')
		}
	}
	if s.pos < len(s.text) {
		micros, form = s.fraction()
		hour = s.halfDay(hour)
	}
	micros += int64((hour*60+minute)*60+second) * microsPerSecond
	// A leap second and 24:00 both run over into what follows.
	s.need(minute < 60 && second <= 60 && (hour < 24 || micros == secondsPerDay*microsPerSecond))
	return micros, form | HasClock
}

func (s *timeScanner) fraction() (micros int64, form TimeForm) {
	if !s.take('.') && !s.take(',') {
		return 0, 0
	}
	s.need(isDigit(s.peek()))
	for worth := int64(microsPerSecond / 10); isDigit(s.peek()); worth /= 10 {
		digit := int64(s.peek() - '0')
		if micros += digit * worth; worth == 0 && digit != 0 {
			form = TooFine
		}
		s.pos++
	}
	return micros, form
}

// halfDay applies an AM or PM.
func (s *timeScanner) halfDay(hour int) int {
	s.takeSpace()
	pm := s.takeWord("pm") || s.takeWord("p.m.")
	if !pm && !s.takeWord("am") && !s.takeWord("a.m.") {
		return hour
	}
	s.need(hour >= 1 && hour <= 12)
	s.takeSpace()
	if pm {
		return hour%12 + 12
	}
	return hour % 12
}

func (s *timeScanner) offset() (seconds int64, found bool) {
	if s.takeWord("z") {
		return 0, true
	}
	found = s.takeWord("utc") || s.takeWord("gmt")
	west := s.take('-')
	if !west && !s.take('+') {
		return 0, found
	}
	hours, minutes := s.number(2, 2), 0
	if s.take(':') || isDigit(s.peek()) {
		minutes = s.number(2, 2)
	}
	s.need(hours < 24 && minutes < 60)
	if seconds = int64(hours*60+minutes) * 60; west {
		seconds = -seconds
	}
	return seconds, true
}

// skipZoneName passes what Java and JavaScript write after an offset: [Europe/Paris] or (Central European Time).
func (s *timeScanner) skipZoneName(hasOffset bool) {
	s.takeSpace()
	if first, last := s.peek(), s.text[len(s.text)-1]; hasOffset && (first == '[' && last == ']' || first == '(' && last == ')') {
		s.pos = len(s.text)
	}
}
