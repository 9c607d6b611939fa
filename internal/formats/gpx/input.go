package gpx

import (
	"errors"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// input holds the text that has been read, as UTF-8.
type input struct {
	formats.Input
	text []byte

	// A transform.Reader would take a pause for the end.
	decoder transform.Transformer
	raw     []byte // not yet decoded
}

// read adds up to n bytes of the source. It stops short only if that ends or pauses.
func (in *input) read(n int) error {
	into := &in.text
	if in.decoder != nil {
		into = &in.raw
	}
	data, err := in.Fill(*into, len(*into)+n)
	if err != nil {
		return err
	}
	*into = data
	return in.decode()
}

func (in *input) decode() error {
	if in.decoder == nil {
		return nil
	}
	const mostGrowth = 3
	text := slices.Grow(in.text, mostGrowth*(len(in.raw)+1))
	made, used, err := in.decoder.Transform(text[len(text):cap(text)], in.raw, in.Ended)
	in.text, in.raw = text[:len(text)+made], slices.Delete(in.raw, 0, used)
	if errors.Is(err, transform.ErrShortSrc) {
		return nil
	}
	return err
}

var (
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)`)
	// Text that can be read as far as its declaration is no longer in UTF-16, whatever that says.
	unicodeName = regexp.MustCompile(`(?i)^(utf|ucs|unicode|(us-)?ascii)`)
)

// followDeclaration decodes all text, from the start, as its XML declaration says.
func (in *input) followDeclaration() error {
	match := declaration.FindSubmatch(in.text)
	if match == nil || unicodeName.Match(match[1]) {
		return nil
	}
	encoding, err := htmlindex.Get(string(match[1]))
	if err != nil {
		return fault.Invalid.Errorf("the file declares the encoding %.40q, which is unknown; convert it to UTF-8", match[1])
	}
	in.decoder, in.raw, in.text = encoding.NewDecoder(), in.text, nil
	return in.decode()
}
