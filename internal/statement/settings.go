package statement

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/table"
)

// serverVersion decides which catalog queries clients send.
const serverVersion = "14.0 (Pyro)"

var defaults = map[string]string{
	"server_version": serverVersion, "server_version_num": "140000", "server_encoding": "UTF8", "client_encoding": "UTF8",
	"datestyle": "ISO, MDY", "intervalstyle": "postgres", "timezone": "", "integer_datetimes": "on", "standard_conforming_strings": "on",
	"transaction_isolation": "read committed", "default_transaction_isolation": "read committed", readOnlyByDefault: "off", readOnlyNow: "off",
	"search_path": publicSchema, "statement_timeout": "0", "application_name": "", "max_identifier_length": "255",
}

// fixedSettings would change what a client gets. A value must start with one of these, in lower case.
var fixedSettings = map[string][]string{
	"client_encoding": {"utf8", "utf-8", "'utf-8'", "unicode", "sql_ascii"}, "datestyle": {"iso"}, "intervalstyle": {"postgres"}, "standard_conforming_strings": {"on"},
	"transaction_isolation": {"read "}, "default_transaction_isolation": {"read "}, "server_version": nil, "role": nil,
}

// Reported lists the settings that clients are told of.
var Reported = []string{"server_version", "server_encoding", "client_encoding", "DateStyle", "IntervalStyle", "TimeZone", "integer_datetimes", "standard_conforming_strings"}

// Setting returns a setting by its name, in any letter case.
func (s *Session) Setting(name string) string {
	setting, _ := s.show(strings.ToLower(name)) // an unknown one is empty
	return setting
}

func (s *Session) show(name string) (string, error) {
	setting, ok := s.settings[name]
	if !ok {
		return "", undefinedSetting.Errorf("there is no setting %.80q", name)
	} else if name == "timezone" {
		return s.zone.String(), nil
	}
	return setting, nil
}

// Set changes a setting. One that means nothing to Pyro is only kept.
func (s *Session) Set(name, setting string) error {
	const mostSettings, mostBytes = 200, 4096
	name = strings.ToLower(name)
	if allowed, ok := fixedSettings[name]; ok {
		for _, start := range allowed {
			if strings.HasPrefix(strings.ToLower(setting), start) {
				return nil
			}
		}
		return sql.Unsupported.Errorf("%s = %.40q is not supported", name, setting)
	}
	switch _, known := s.settings[name]; {
	case !known && len(s.settings) >= mostSettings, len(name)+len(setting) > mostBytes:
		return fault.Limit.Errorf("a session can have %d settings of up to %d bytes", mostSettings, mostBytes)
	case name == readOnlyNow, name == readOnlyByDefault:
		truth, err := eval.ParseBool(setting)
		if err != nil {
			return err
		}
		setting = [...]string{"off", "on"}[truth]
	case name == "timezone":
		zone, err := table.Schema{Zone: strings.NewReplacer("utc", "UTC", "gmt", "UTC").Replace(setting)}.Location()
		if err != nil {
			return err
		}
		if s.zone = zone; setting != "" || s.settings[name] != "" {
			s.tableZone = nil
		}
	case name == "statement_timeout":
		text := strings.NewReplacer(" ", "", "min", "m").Replace(setting)
		if _, err := strconv.Atoi(text); err == nil {
			text += "ms"
		}
		timeout, err := time.ParseDuration(text)
		if err != nil || timeout < 0 {
			return fault.Invalid.Errorf("statement_timeout is milliseconds, or like '30s'; it cannot be %.40q", setting)
		}
		s.timeout = timeout
	}
	s.settings[strings.Clone(name)] = strings.Clone(setting)
	return nil
}

// restore gives every setting an earlier value, or its default.
func (s *Session) restore(earlier map[string]string) {
	s.settings = maps.Clone(earlier)
	_, _ = s.Set("timezone", earlier["timezone"]), s.Set("statement_timeout", earlier["statement_timeout"]) // they were valid
}

// transaction is what BEGIN starts. Each write takes effect by itself, so it serves only to refuse a ROLLBACK.
type transaction struct {
	open       bool
	writes     int
	savepoints map[string]int
	// before is the settings at its start, and after those that a COMMIT keeps.
	before, after map[string]string
}

// InTransaction reports whether there has been a BEGIN without its end.
func (s *Session) InTransaction() bool { return s.open }

// Writes returns how many statements have written, or may have.
func (s *Session) Writes() int { return s.writes }

const readOnlyNow, readOnlyByDefault = "transaction_read_only", "default_transaction_read_only"

func (s *Session) mayWrite() error {
	if s.open && s.settings[readOnlyNow] == "on" || !s.open && s.settings[readOnlyByDefault] == "on" {
		return readOnly.Errorf("the transaction is read-only")
	}
	return nil
}

// write makes a change, unless the session only reads.
func (s *Session) write(change func() error) error {
	if err := s.mayWrite(); err != nil {
		return err
	}
	err := change()
	if err != nil {
		if state := State(err); state[0] == '2' || state[0] == '4' || state == "54000" { // refused whole
			return withoutPlace(err)
		}
	}
	s.writes++
	return withoutPlace(err)
}

func (s *Session) command(c *sql.Command) (*Result, error) {
	result := &Result{Tag: c.Verb}
	switch c.Verb {
	case "BEGIN":
		if !s.open {
			s.transaction = transaction{true, s.writes, map[string]int{"": s.writes}, maps.Clone(s.settings), maps.Clone(s.settings)}
			s.settings[readOnlyNow] = cmp.Or(c.Value, s.settings[readOnlyByDefault])
		}
	case "COMMIT":
		s.end(s.after)
	case "ROLLBACK":
		return result, s.rollBack(c.Name)
	case "SAVEPOINT":
		if !s.open || len(s.savepoints) > 100_000 || len(c.Name) > table.MaxNameBytes {
			return nil, fault.Invalid.Errorf("a savepoint needs a transaction with at most 100,000 others, and a name of at most 255 bytes")
		}
		s.savepoints[strings.Clone(c.Name)] = s.writes
	case "DISCARD":
		if c.Name == "all" {
			s.restore(defaults)
			result.Tag, result.Forget = "DISCARD ALL", c.Name
		}
	case "DEALLOCATE":
		result.Forget = c.Name
	case "SHOW":
		setting, err := s.show(c.Name)
		if err != nil {
			return nil, err
		}
		return listed(c.Verb, []sqltype.Column{{Name: c.Name, Type: sqltype.Text}}, []any{setting})
	case "SET", "RESET":
		return result, s.change(c)
	}
	return result, nil
}

func (s *Session) change(c *sql.Command) error {
	switch {
	case c.Value == "" && (c.Name == readOnlyNow || c.Name == readOnlyByDefault) && c.Verb == "SET": // only other modes were given
		return nil
	case c.Verb == "RESET" && c.Name == "all":
		s.restore(defaults)
		s.after = maps.Clone(defaults)
		return nil
	case c.Local && !s.open:
		return nil
	}
	err := s.Set(c.Name, cmp.Or(c.Value, defaults[c.Name]))
	if err == nil && s.open && !c.Local {
		s.after[c.Name] = s.settings[c.Name]
	}
	return err
}

func (s *Session) end(settings map[string]string) {
	if s.open {
		s.restore(settings)
	}
	s.transaction = transaction{writes: s.writes}
}

func (s *Session) rollBack(savepoint string) error {
	then, ok := s.savepoints[savepoint]
	if savepoint == "" {
		s.end(s.before)
	} else if !ok {
		return fault.Invalid.Errorf("there is no savepoint %.80q", savepoint)
	}
	if ok && s.writes > then {
		return cannotUndo.Errorf("ROLLBACK cannot undo writes: each takes effect at once, and the %d made here stay", s.writes-then)
	}
	return nil
}
