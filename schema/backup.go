package schema

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	fastjson "github.com/segmentio/encoding/json"
)

// A backup is gzipped JSON Lines, and gzip's checksum covers all of it:
//
//	{"millrace_backup": VERSION, "id": …, "taken": …}
//	{"record": …}, {"log": …} and {"function": …}, any number of each
//	{"letter": …}, any number
//	{"end": true}
const (
	// BackupVersion is the format that BackupWriter writes.
	BackupVersion = 1
	// maxBackupLine holds the letter of the largest document.
	maxBackupLine = 64 << 20
)

// ErrBadBackup is a file that must not be restored.
var ErrBadBackup = errors.New("the backup cannot be used")

// BackupHeader is the first line.
type BackupHeader struct {
	Version int       `json:"millrace_backup"`
	ID      string    `json:"id"`
	Taken   time.Time `json:"taken"`
}

// BackupLine is any later line. It has one field set.
type BackupLine struct {
	Record   *BackupRecord   `json:"record,omitempty"`
	Log      *BackupLog      `json:"log,omitempty"`
	Function *BackupFunction `json:"function,omitempty"`
	Letter   *BackupLetter   `json:"letter,omitempty"`
	End      bool            `json:"end,omitempty"`
}

// BackupRecord is a catalog record that a restore need not understand.
type BackupRecord struct {
	Key string `json:"key"`
	// Positional records are kept beside the lanes, and the others beside the functions.
	Positional bool            `json:"positional,omitempty"`
	Value      json.RawMessage `json:"value"`
}

// BackupLog is a log without its frames.
type BackupLog struct {
	Key    string    `json:"key"`
	Record LogRecord `json:"record"`
	// Ends are by lane. They become the floors of the restored log.
	Ends []Floor `json:"ends"`
}

// BackupFunction has a checkpoint for every lane if its deployment has a log, which then comes earlier in the file.
type BackupFunction struct {
	Record FunctionRecord `json:"record"`
	Lanes  []LaneRecord   `json:"lanes,omitempty"`
}

// BackupLetter is a dead letter with its whole change. Of two with one id, the later counts.
type BackupLetter struct {
	// Function is the id of one that comes earlier in the file.
	Function string     `json:"function"`
	Letter   DeadLetter `json:"letter"`
}

// BackupWriter writes a backup, which is whole only after Finish.
type BackupWriter struct {
	packed *gzip.Writer
	lines  *fastjson.Encoder
}

// NewBackupWriter writes the header.
func NewBackupWriter(w io.Writer) (*BackupWriter, error) {
	packed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	b := &BackupWriter{packed, fastjson.NewEncoder(packed)}
	return b, b.lines.Encode(BackupHeader{BackupVersion, NewID(), time.Now().UTC()})
}

// Write adds a line.
func (b *BackupWriter) Write(line BackupLine) error { return b.lines.Encode(line) }

// Finish ends the backup.
func (b *BackupWriter) Finish() error {
	return errors.Join(b.Write(BackupLine{End: true}), b.packed.Close())
}

// BackupSummary is what a backup holds.
type BackupSummary struct {
	BackupHeader
	Functions, Letters int
}

// ReadBackup visits each line but the first and the last. Only if it returns nil were they whole and undamaged.
func ReadBackup(r io.Reader, visit func(*BackupSummary, *BackupLine) error) (summary BackupSummary, err error) {
	refuse := func(format string, args ...any) (BackupSummary, error) {
		return summary, fmt.Errorf("%w: %w", ErrBadBackup, fmt.Errorf(format, args...))
	}
	const foreign, damaged = "it is not a file that millrace backup wrote", "it is damaged or cut short"
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return refuse(foreign+": %w", err)
	}
	lines := bufio.NewScanner(unpacked)
	lines.Buffer(make([]byte, 64<<10), maxBackupLine)
	lines.Split(SplitLines())
	if lines.Scan() && json.Unmarshal(lines.Bytes(), &summary.BackupHeader) == nil && summary.Version > BackupVersion {
		return refuse("it has format version %d, which this millrace cannot read: upgrade it", summary.Version)
	} else if summary.Version < 1 || !isID(summary.ID) {
		return refuse(foreign + ", or " + damaged)
	}
	check := backupCheck{logs: map[string]Log{}, seen: map[string]bool{}}
	for number := 2; lines.Scan(); number++ {
		var line BackupLine
		if err = fastjson.Unmarshal(lines.Bytes(), &line); err != nil {
			// The parser's own words would quote the line, which may hold secrets.
			return refuse(damaged+": line %d is not valid", number)
		} else if err = check.line(&line); err != nil {
			return refuse(damaged+": line %d: %w", number, err)
		}
		summary.Functions, summary.Letters = check.functions, check.letters
		if !line.End {
			if err := visit(&summary, &line); err != nil {
				return summary, err
			}
		}
	}
	if err := lines.Err(); err != nil {
		return refuse(damaged+": %w", err)
	} else if !check.ended {
		return refuse(damaged + ": its last line is missing")
	}
	return summary, nil
}
