package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// report is a table. Its cells are strings and float64s.
type report struct {
	title, note string
	columns     []string
	rows        [][]any
	// charted is how many columns after the first have the unit, and so go into a chart.
	charted int
	unit    string
}

// show prints a report as Markdown, and draws it if charts are wanted.
func (o *options) show(r *report) error {
	fmt.Printf("### %s\n\n| %s |\n|---%s|\n", strings.TrimSuffix(r.title+": "+r.unit, ": "), strings.Join(r.columns, " | "), strings.Repeat("|--:", len(r.columns)-1))
	for _, row := range r.rows {
		for _, cell := range row {
			if number, ok := cell.(float64); ok {
				cell = figure(number)
			}
			fmt.Print("| ", cell, " ")
		}
		fmt.Println("|")
	}
	if fmt.Println(); r.note != "" {
		fmt.Print(r.note, "\n\n")
	}
	if o.Charts == "" || r.charted == 0 {
		return nil
	} else if err := os.MkdirAll(o.Charts, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(o.Charts, notWord.ReplaceAllString(strings.ToLower(r.title), "-")+".svg"), []byte(r.chart()), 0o666)
}

var notWord = regexp.MustCompile(`\W+`)

// figure gives about three digits.
func figure(number float64) string {
	switch {
	case math.IsNaN(number):
		return ""
	case number >= 100:
		return humanize.Comma(int64(math.Round(number)))
	case number >= 10:
		return fmt.Sprintf("%.1f", number)
	}
	return fmt.Sprintf("%.2f", number)
}

// marks differ in shape too, and their colours stay apart for the colour-blind.
var marks = [...]string{
	`<circle r="5" fill="#d55e00"`, `<rect x="-4" y="-4" width="8" height="8" fill="#0072b2"`,
	`<path d="M0-6 6 5H-6z" fill="#009e73"`, `<path d="M0-6 6 0 0 6-6 0z" fill="#cc79a7"`,
}

// chart has a line for each row, with a mark for each column on a logarithmic scale.
func (r *report) chart() string {
	const width, left, right, top, line = 760, 170, 40, 64, 22
	low, high, bottom := math.Inf(1), math.Inf(-1), top+line*len(r.rows)
	for _, row := range r.rows {
		for _, cell := range row[1 : 1+r.charted] {
			power := math.Log10(max(cell.(float64), 0.01))
			low, high = min(low, math.Floor(power)), max(high, math.Floor(power)+1)
		}
	}
	place := func(power float64) float64 { return left + (power-low)/(high-low)*(width-left-right) }
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13"><rect width="100%%" height="100%%" fill="#fff"/>`, width, bottom+30)
	draw(`<text x="10" y="20" font-weight="bold">%s: %s</text>`, html.EscapeString(r.title), html.EscapeString(r.unit))
	for i, name := range r.columns[1 : 1+r.charted] {
		draw(`%s transform="translate(%d 42)"/><text x="%d" y="46">%s</text>`, marks[i], left+140*i, left+140*i+10, html.EscapeString(name))
	}
	for power := low; power <= high; power++ {
		draw(`<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%s</text>`, place(power), top-6, bottom, bottom+18, humanize.Commaf(math.Pow10(int(power))))
	}
	for n, row := range r.rows {
		y := top + line*n + line/2
		draw(`<path d="M%d %dH%d" stroke="#eee"/><text x="%d" y="%d" text-anchor="end">%s</text>`, left, y, width-right, left-12, y+4, html.EscapeString(row[0].(string)))
		for i := r.charted - 1; i >= 0; i-- {
			draw(`%s transform="translate(%.0f %d)"/>`, marks[i], place(math.Log10(max(row[1+i].(float64), 0.01))), y)
		}
	}
	return svg.String() + "</svg>\n"
}
