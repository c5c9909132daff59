// Package examples holds functions that are ready to run, and embeds the one that the demo uses.
package examples

import "embed"

// Enrich is the folder enrich.
//
//go:embed enrich
var Enrich embed.FS
