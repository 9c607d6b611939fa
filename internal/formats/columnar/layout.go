package columnar

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// meaning is what a file says about a field beyond the type of its arrays.
type meaning struct {
	name     string // of an Arrow extension type, or one of those below
	settings string // the extension's metadata
	unit     arrow.TimeUnit
	parts    []meaning
}

const (
	meansJSON  = "arrow.json"
	meansUUID  = "arrow.uuid"
	meansBool  = "arrow.bool8"
	meansWKB   = "geoarrow.wkb"
	geoArrow   = "geoarrow."
	meansInt96 = "parquet.int96"
	meansText  = "parquet.enum"
	// Parquet holds a duration as a plain integer, and an interval as 12 bytes.
	meansDuration = "parquet.duration"
	meansInterval = "parquet.interval"
)

func meaningOf(field arrow.Field) (m meaning) {
	m.name, _ = field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	m.settings, _ = field.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
	stored := field.Type
	if extension, ok := stored.(arrow.ExtensionType); ok {
		m.name, stored = extension.ExtensionName(), extension.StorageType()
	}
	if dictionary, ok := stored.(*arrow.DictionaryType); ok {
		stored = dictionary.ValueType
	}
	switch t := stored.(type) {
	case *arrow.DurationType:
		m.name, m.unit = meansDuration, t.Unit
	case *arrow.RunEndEncodedType:
		return meaningOf(arrow.Field{Type: t.Encoded(), Metadata: field.Metadata})
	case arrow.NestedType:
		for _, part := range t.Fields() {
			m.parts = append(m.parts, meaningOf(part))
		}
	}
	return m
}

func (m meaning) part(i int) meaning {
	if i < len(m.parts) {
		return m.parts[i]
	}
	return meaning{}
}

// column is a field at the top of a file's schema.
type column struct {
	name   string
	stored arrow.Type
	meaning
	place int // among the file's fields
}

// layout is the columns that are read from a file.
type layout struct {
	format      string
	columns     []column
	description formats.Description
}

// pandasIndex is pandas' name for an index that has none.
const pandasIndex = "__index_level_0__"

// newLayout leaves out the columns that only repeat or number the others. metadata looks up a key of the file's.
func newLayout(format string, columns []column, metadata func(key string) string) (layout, error) {
	geo := parseGeo(metadata(geoKey))
	derived := derivedColumn(metadata(pyroKey), columns)
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return c.name == pandasIndex && arrow.IsInteger(c.stored) && c.meaning.name == "" ||
			c.stored == arrow.STRUCT && geo.isCovering(c.name) ||
			c.name == derived && derived != ""
	})
	if len(columns) > table.MaxColumns {
		return layout{}, errManyColumns
	}
	description := formats.Description{Format: format, Counted: true, Columns: make([]string, len(columns))}
	for i, c := range columns {
		description.Columns[i] = c.name
	}
	description.Geometry, description.NotDegrees = geo.declare(columns, metadata)
	if description.Geometry != "" && format == parquetFormat {
		description.Format = "GeoParquet"
	}
	return layout{format, columns, description}, nil
}
