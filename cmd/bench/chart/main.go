// Command chart draws the ratios and targets in docs/performance.md's first table:
//
//	go run ./cmd/bench/chart < docs/performance.md > docs/performance.svg
package main

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"regexp"
	"strconv"
)

// row matches a case's name, and its last two columns.
var row = regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|.*\\| ([0-9.]+) \\| ([0-9.]+) \\|$")

const (
	width, top, rowHeight = 760, 64, 24
	// The scale is logarithmic, with a ratio of 1 at parity.
	parity, perDoubling = 380, 80
	met, missed         = "#2b6cb0", "#dd6b20"
)

func place(ratio float64) float64 { return parity + perDoubling*math.Log2(ratio) }

func main() {
	page, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	figures := regexp.MustCompile(`(?s)\| Target \|\n.*?\n\n`).Find(page)
	rows := row.FindAllStringSubmatch(string(figures), -1)
	if len(rows) == 0 {
		log.Fatal("no table ends with the columns Ratio and Target")
	}
	bottom := top + rowHeight*len(rows)
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="24" font-weight="bold" font-size="15">Rate, as a multiple of each case's baseline</text>
<text x="16" y="44"><tspan fill="%[3]s">■</tspan> Meets its target  <tspan fill="%[4]s">■</tspan> Misses it  <tspan font-weight="bold">|</tspan> The target</text>
`, width, bottom+32, met, missed)
	for _, tick := range []float64{0.25, 0.5, 1, 2, 4, 8} {
		fmt.Printf(`<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%[5]g×</text>`+"\n", place(tick), top, bottom, bottom+18, tick)
	}
	for i, r := range rows {
		ratio, _ := strconv.ParseFloat(r[2], 64) // The pattern has only numbers there.
		target, _ := strconv.ParseFloat(r[3], 64)
		y, colour := top+rowHeight*i, met
		if ratio < target {
			colour = missed
		}
		fmt.Printf(`<text x="16" y="%d">%s</text><path d="M%d %dH%.0f" stroke="%s" stroke-width="14"/>`, y+16, r[1], parity, y+12, place(ratio), colour)
		fmt.Printf(`<path d="M%.0f %dv20" stroke="#000" stroke-width="2"/><text x="%d" y="%d" text-anchor="end">%s×</text>`+"\n", place(target), y+2, width-16, y+16, r[2])
	}
	fmt.Println("</svg>")
}
