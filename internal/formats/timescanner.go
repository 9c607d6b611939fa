package formats

import "strings"

var monthNames = strings.Fields("january february march april may june july august september october november december")

// timeScanner reads the parts of a written time from left to right.
type timeScanner struct {
	text   []byte
	pos    int
	failed bool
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

// monthName returns the month that is named in English, or 0.
func (s *timeScanner) monthName() int {
	if s.peek() >= 'A' {
		for i, name := range monthNames {
			if s.takeWord(name[:3]) {
				s.takeWord(name[3:])
				return i + 1
			}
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
	if len(text) < len("1/2/2024") {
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
	if month = s.monthName(); month > 0 {
		s.need(s.takeSpace())
		day = s.number(1, 2)
		s.take(',')
		s.need(s.takeSpace())
		return s.number(4, 4), month, day, MonthName
	}
	first := s.number(1, 4)
	digits, separator := s.pos, s.peek()
	if s.failed || digits == 3 || strings.IndexByte("-/. ", separator) < 0 {
		return 0, 0, 0, 0
	}
	s.pos++
	if month = s.monthName(); month > 0 {
		form = MonthName
	} else {
		s.need(separator != ' ')
		month = s.number(1, 2)
	}
	s.need(s.take(separator))
	switch {
	case digits == 4:
		return first, month, s.number(1, 2), YearFirst
	case form == MonthName:
	case first > 12 && month <= 12 || separator == '.' && month <= 12: // no locale puts the month first with dots
		form = DayFirst
	case month > 12 && first <= 12:
		form = MonthFirst
	default:
		form = EitherOrder
	}
	return s.number(4, 4), month, first, form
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
		s.need(s.take(':'))
		minute = s.number(2, 2)
		if s.take(':') {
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
	pm := s.takeWord("pm")
	if !pm && !s.takeWord("am") {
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
