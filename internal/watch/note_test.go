package watch

import (
	"testing"

	"github.com/pyro/pyro/geom"
)

func FuzzNotesAndCursors(f *testing.F) {
	note := Note{Name{7, 9}, 1, 2, 3}
	data, _ := note.Encode(&Fences{tracks: map[string]*track{"a": {5, []stay{{Zone: 1, announced: true}, {2, 4, geom.Point{Lon: 1}, false}}}}})
	f.Add(data, string(Cursor{note.Name, 8, 1}.Append(nil)))
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		if c, err := ParseCursor(text); err == nil && string(c.Append(nil)) != text {
			t.Errorf("%q is read as %+v", text, c)
		}
		var first, second Note
		var fences, again Fences
		if first.Decode(data, &fences) != nil {
			return
		}
		data, _ = first.Encode(&fences)
		if err := second.Decode(data, &again); err != nil || first != second || len(fences.tracks) != len(again.tracks) {
			t.Errorf("%+v comes back as %+v (%v)", first, second, err)
		}
	})
}
