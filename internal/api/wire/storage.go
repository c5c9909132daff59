package wire

import "time"

// Storage is what JetStream holds, by owner. Sizes are in bytes.
type Storage struct {
	Bytes uint64 `json:"bytes"`
	// OtherBytes is the part of Bytes that no log or function owns.
	OtherBytes   uint64          `json:"other_bytes"`
	Budget       uint64          `json:"budget"`
	MaxLogSize   uint64          `json:"max_log_size"`
	ReplayWindow float64         `json:"replay_window_seconds"`
	Disk         Disk            `json:"disk"`
	Logs         []LogUsage      `json:"logs"`
	Functions    []FunctionUsage `json:"functions"`
	Problems     []string        `json:"problems"`
	Warnings     []string        `json:"warnings"`
}

// Disk is the file system that holds the data folder.
type Disk struct {
	Dir  string `json:"dir"`
	Size uint64 `json:"size"`
	Free uint64 `json:"free"`
}

// LogUsage is one source's log.
type LogUsage struct {
	Source    string   `json:"source"`
	Functions []string `json:"functions"`
	Bytes     uint64   `json:"bytes"`
	// ReplayFrom is the earliest time that a replay can start at.
	ReplayFrom time.Time `json:"replay_from"`
}

// FunctionUsage is what one function has to itself.
type FunctionUsage struct {
	Name            string `json:"name"`
	QueueBytes      uint64 `json:"queue_bytes"`
	LogBytes        uint64 `json:"log_bytes"`
	DeadLetterBytes uint64 `json:"dead_letter_bytes"`
}
