package unpack

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pyro/pyro/fault"
)

// AdviseGDAL returns an error with the command that converts the file at path, which GDAL knows as source.
func AdviseGDAL(kind, path, source string, layer ...string) error {
	target := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + ".geojson"
	if target == filepath.Base(path) { // a file that is misnamed must not be overwritten
		target = "converted-" + target
	}
	return fault.Invalid.Errorf("the file is %s; convert it with GDAL:\n  ogr2ogr -f GeoJSON -t_srs EPSG:4326 %s",
		kind, strings.Join(append([]string{shellPath(target), shellPath(source)}, layer...), " "))
}

var plainWord = regexp.MustCompile(`^[\w./:+-]+$`)

// shellPath writes a path so that a shell passes it on as it is, and no program takes it for a flag.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return ShellWord(path)
}

// ShellWord quotes a word for a shell, if it needs that.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
