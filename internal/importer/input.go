package importer

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/unpack"
)

// Input is something to import.
type Input struct {
	// Name is the path of a file or folder, or what to call Stream.
	Name string
	// Stream, if set, is read in place of a file.
	Stream io.Reader

	member *zip.File
	// partition is the columns that the folders above a file name, as in day=3/part-0.parquet.
	partition []field
}

func (i Input) stat() (fs.FileInfo, error) {
	if file, ok := i.Stream.(fs.File); ok {
		return file.Stat()
	} else if i.Stream != nil {
		return nil, errors.ErrUnsupported
	}
	return os.Stat(i.Name)
}

func listInputs(inputs []Input) string {
	const most = 10
	if len(inputs) > most {
		return fmt.Sprintf("the %d files from %s to %s", len(inputs), inputs[0].Name, inputs[len(inputs)-1].Name)
	}
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	return strings.Join(names, ", ")
}

var (
	dataName = regexp.MustCompile(`(?i)\.((csv|tsv|psv|tab|json|ndjson|jsonl|geojson[ls]?|gpx|plt|parquet|geoparquet|parq|pq|arrows?|feather|ipc)(\.(gz|zstd?))?|zip)$`)
	// otherName is of files that may be data, as README.txt is not.
	otherName = regexp.MustCompile(`(?i)(^[^.]*|\.(txt|dat|log|gz|zstd?|shp|xlsx?|ods|gpkg|kml))$`)
	noteName  = regexp.MustCompile(`(?i)^(readme|licen[cs]e|notice)(\.|$)|\.rejects\.csv$`)
)

// LooksLikeData reports whether a name ends like that of a data file.
func LooksLikeData(name string) bool {
	return dataName.MatchString(name) || strings.Contains(name, ".") && otherName.MatchString(name)
}

// isHidden also covers what tools leave beside their output, such as _SUCCESS and __MACOSX.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// pick returns the data among the files of a folder or an archive, and tells of the others.
func (j *Job) pick(files []Input) ([]Input, error) {
	for _, name := range []*regexp.Regexp{dataName, otherName} {
		var data, rest []Input
		for _, file := range files {
			if base := filepath.Base(file.Name); name.MatchString(base) && !noteName.MatchString(base) {
				data = append(data, file)
			} else {
				rest = append(rest, file)
			}
		}
		if len(data) == 0 {
			continue
		}
		j.ignore(rest, "not named like data")
		return data, nil
	}
	if len(files) == 0 {
		return nil, fault.Invalid.Errorf("it holds no files")
	}
	return nil, fault.Invalid.Errorf("it holds no file that is named like data, only %s", listInputs(files))
}

// expand puts the files of each folder in its place.
func (j *Job) expand(inputs []Input) (all []Input, err error) {
	for _, input := range inputs {
		files := []Input{input}
		if info, _ := input.stat(); input.Stream == nil && info != nil && info.IsDir() {
			if files, err = listFolder(input.Name); err == nil {
				files, err = j.pick(files)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.Name, err)
		}
		all = append(all, files...)
	}
	return all, nil
}

func listFolder(folder string) (files []Input, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && path != "." && isHidden(entry.Name()); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && !hidden && !entry.IsDir():
			files = append(files, Input{Name: filepath.Join(folder, path), partition: partitionOf(path)})
		}
		return err
	})
	return files, err
}

func partitionOf(path string) (fields []field) {
	folders := strings.Split(path, "/")
	for _, folder := range folders[:len(folders)-1] {
		if name, value, ok := strings.Cut(folder, "="); ok && name != "" {
			if plain, err := url.PathUnescape(value); err == nil {
				value = plain
			}
			fields = append(fields, field{name: name, column: -1, constant: strings.TrimPrefix(value, "__HIVE_DEFAULT_PARTITION__")})
		}
	}
	return fields
}

// listArchive returns the data in a zip archive.
func (j *Job) listArchive(input Input, file *io.SectionReader) ([]Input, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fault.Invalid.Errorf("the zip archive is damaged or cut short: %w", err)
	}
	var files []Input
	var size uint64
	for _, member := range archive.File {
		const encrypted, tooLarge = 1, 1 << 62
		switch size = min(size+min(member.UncompressedSize64, tooLarge), tooLarge); {
		case member.Name == "xl/workbook.xml" || member.Name == "content.xml":
			return nil, refusal(unpack.Workbook, input.Name)
		case strings.EqualFold(filepath.Ext(member.Name), ".shp") && !isHidden(member.Name):
			return nil, unpack.AdviseGDAL("a zipped Shapefile", input.Name, "/vsizip/{"+input.Name+"}/"+member.Name)
		case member.Flags&encrypted != 0:
			return nil, fault.Invalid.Errorf("the zip archive has a password: unpack it first")
		case !member.FileInfo().IsDir() && !slices.ContainsFunc(strings.Split(strings.TrimPrefix(member.Name, "./"), "/"), isHidden):
			files = append(files, Input{Name: input.Name + "/" + member.Name, member: member, partition: append(partitionOf(member.Name), input.partition...)})
		}
	}
	if err := unpack.CheckRatio(uint64(file.Size()), size); err != nil {
		return nil, err
	}
	slices.SortStableFunc(files, func(a, b Input) int { return strings.Compare(a.Name, b.Name) })
	return j.pick(files)
}
