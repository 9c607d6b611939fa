package formats

import (
	"bytes"
	"encoding/csv"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/unpack"
)

// content is all that a Reader made of a file.
type content struct {
	columns   []string
	rows      [][]string
	lines     []int64
	malformed []int64
}

func startsWithA(names []string) bool { return len(names) > 1 && names[0] == "a" }

func readAll(file io.Reader) (c content, err error) {
	unpacked, err := unpack.Open(file)
	if err != nil {
		return c, err
	}
	return readText(unpack.Decode(unpacked, nil))
}

func readText(text io.Reader) (c content, err error) {
	reader, err := NewReader(text, Options{IsHeader: startsWithA})
	if err != nil {
		return c, err
	}
	c.columns = reader.Describe().Columns
	for records := new(Records); ; {
		if err = reader.Next(records); errors.Is(err, io.EOF) {
			return c, nil
		} else if err == nil {
			err = reader.Split(records)
		}
		if err != nil {
			return c, err
		}
		for i, row := range records.Rows {
			var cells []string
			for column := range c.columns {
				cell, _ := records.Columns[column].Cell(i)
				cells = append(cells, string(cell))
			}
			c.rows, c.lines = append(c.rows, cells), append(c.lines, row.Line)
		}
		for _, row := range records.Malformed {
			c.malformed = append(c.malformed, row.Line)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return packed.String()
}

func TestDialectsGiveTheSameCells(t *testing.T) {
	const clean = "a,b,c\n1,\"x, y\",é\n2,,z\n"
	want := [][]string{{"1", "x, y", "é"}, {"2", "", "z"}}
	for name, file := range map[string]string{
		"clean":            clean,
		"no last line end": strings.TrimSuffix(clean, "\n"),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CRCRLF":           strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"gzip":             gzipped("\ufeff" + clean),
		"two gzip members": gzipped(clean[:9]) + gzipped(clean[9:]),
		"semicolons":       "a;b;c\n1;x, y;é\n2;;z\n",
		"tabs":             "a\tb\tc\n1\tx, y\té\n2\t\tz\n",
		"bars":             "a|b|c\n1|x, y|é\n2||z\n",
		"sep line":         "sep=;\na;b;c\n1;x, y;é\n2;;z\n",
		"titles":           "\"Report, of today\n\nmade,by,hand,twice\n" + strings.ReplaceAll(clean, `"x, y"`, `"x, y" `),
		"empty rows":       "\na,b,c\n\n1,\"x, y\",é\n   \n,,\n2,,z\n,,,,\n\n",
		"spaces":           " a , b , c \n 1 , \"x, y\" , é\t\n2, ,z \n",
		"all quoted":       "\"a\",\"b\",\"c\"\n\"1\",\"x, y\",\"é\"\n\"2\",\"\",\"z\"\n",
		"padded rows":      "a,b,c\n1,\"x, y\",é,,\n2,,z,,\n",
		"padded header":    "a,b,c,\n1,\"x, y\",é\n2,,z\n",
	} {
		got, err := readAll(iotest.OneByteReader(strings.NewReader(file)))
		if err != nil || !slices.Equal(got.columns, []string{"a", "b", "c"}) || !reflect.DeepEqual(got.rows, want) || got.malformed != nil {
			t.Errorf("%s: got %q %q, malformed %v, error %v", name, got.columns, got.rows, got.malformed, err)
		}
	}
}

func TestOddRecords(t *testing.T) {
	got, err := readAll(strings.NewReader(`a,b
5" pipe,"Big" Joe
"two
lines","say ""hi"""
short
1,200,
'=1+1,'plain
`))
	want := content{
		columns:   []string{"a", "b"},
		rows:      [][]string{{`5" pipe`, `"Big" Joe`}, {"two\nlines", `say "hi"`}, {"=1+1", "'plain"}},
		lines:     []int64{2, 3, 7},
		malformed: []int64{5, 6},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

// endless repeats a text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestRefusals(t *testing.T) {
	text := strings.NewReader
	for want, file := range map[string]io.Reader{
		"the file is empty":                        text(" \n\n"),
		"UTF-16 without":                           text("a\x00,\x00b\x00"),
		"line 3 is not UTF-8":                      text("a,b\n1,2\n3,caf\xe9\n"),
		"line 1 is not UTF-8":                      text("a,caf\xe9\n"),
		"line 3: a quote opens a field":            text("a,b\n1,2\n3,\"open\n4,5\n"),
		"line 2: a quote opens a field":            text("a,b\n1,\"open\n2,\"closed\"\n"),
		"gzip data is damaged":                     text(gzipped("a,b\n1,2\n")[:20]),
		"more columns than the limit":              text("a" + strings.Repeat(",b", 2000) + "\n"),
		"line 1 is longer than the limit":          endless("x"),
		"line 3 is longer than the limit":          io.MultiReader(text("a,b\n1,2\n"), endless("x,")),
		"line 2: a quote is not closed within the": io.MultiReader(text("a,b\n1,\""), endless("x,y\n")),
	} {
		if _, err := readAll(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		} else if strings.Contains(err.Error(), "limit") != errors.Is(err, fault.Limit) {
			t.Errorf("%v has the wrong kind", err)
		}
	}
}

// stuttering pauses at random.
type stuttering struct {
	io.Reader
	rng *rand.Rand
}

func (s stuttering) Read(p []byte) (int, error) {
	if s.rng.IntN(3) == 0 {
		return 0, ErrPause
	}
	return s.Reader.Read(p[:min(len(p), 1+s.rng.IntN(3000))])
}

func TestChunksEndWhereRecordsDo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	file, want := []byte("a,b,c\n"), content{columns: []string{"a", "b", "c"}}
	for line := int64(2); len(file) < 5*chunkBytes; {
		row := []string{fmt.Sprint(line), randomText(rng), randomText(rng)}
		if len(want.rows) == 5000 {
			row[1] = strings.Repeat("a long \"text\"\n", chunkBytes/10)
		}
		want.rows, want.lines = append(want.rows, row), append(want.lines, line)
		file = AppendCSV(file, row...)
		line += int64(1 + strings.Count(row[1]+row[2], "\n"))
	}
	for _, input := range []io.Reader{bytes.NewReader(file), stuttering{bytes.NewReader(file), rng}} {
		if got, err := readText(input); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%T: got %d rows and error %v, want %d rows as written", input, len(got.rows), err, len(want.rows))
		}
	}
}

func randomText(rng *rand.Rand) string {
	pieces := []string{`"`, `""`, ",", ";", "\n", "\r\n", "\t", " ", "'", "=", "-", "@", "NULL", "é", "word", "\x1b"}
	var text strings.Builder
	for range rng.IntN(5) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

// FuzzSplit holds the reader to encoding/csv, wherever the two are meant to agree.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"1,2\n", "\"a\"\"b\",\"c\nd\"\n", "x\"y,z\n\"", "1\n1,2,3\n,\n", " \"a\" ,'=b\r\n", "\"a\"b,\"\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, err := readText(strings.NewReader("a,b\n" + body))
		reference := csv.NewReader(strings.NewReader(body))
		reference.FieldsPerRecord = 2
		want, referenceErr := reference.ReadAll()
		if referenceErr != nil || !utf8.ValidString(body) || strings.ContainsAny(body, " \t\r'") {
			return
		}
		want = slices.DeleteFunc(want, func(row []string) bool { return row[0]+row[1] == "" })
		if err != nil || got.malformed != nil || !slices.EqualFunc(got.rows, want, slices.Equal) {
			t.Errorf("got %q, malformed %v, error %v; want %q", got.rows, got.malformed, err, want)
		}
	})
}

func FuzzTextSurvivesCSV(f *testing.F) {
	for _, seed := range []string{"", "=1", "'=1", "'' -1", " a ", "NULL", "\"", "\r", "a\nb", "'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		file := AppendCSV([]byte("a,b\n"), "1", text)
		if got, err := readText(bytes.NewReader(file)); err != nil || len(got.rows) != 1 || got.rows[0][1] != text {
			t.Errorf("%q reads back as %q, %v", file, got.rows, err)
		}
		shown := must(csv.NewReader(bytes.NewReader(file)).ReadAll())[1][1]
		if strings.IndexAny(strings.TrimLeft(shown, " "), "=+-@\t\r") == 0 {
			t.Errorf("a spreadsheet would run %q", shown)
		}
	})
}

func TestCSVSpectrum(t *testing.T) {
	const dir = "../../../shared/data/oracle/csv-spectrum"
	paths := must(filepath.Glob(dir + "/csvs/*.csv"))
	if len(paths) == 0 {
		t.Skip("the csv-spectrum files are not beside the checkout")
	}
	for _, path := range paths {
		var want, got []map[string]string
		must(0, json.Unmarshal(must(os.ReadFile(dir+"/json/"+strings.TrimSuffix(filepath.Base(path), "csv")+"json")), &want))
		c, err := readAll(bytes.NewReader(must(os.ReadFile(path))))
		for _, row := range c.rows {
			object := map[string]string{}
			for i, name := range c.columns {
				object[name] = row[i]
			}
			got = append(got, object)
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
		}
	}
}
