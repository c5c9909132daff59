package schema

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func linesOf(file []byte) (lines []BackupLine, err error) {
	_, err = ReadBackup(bytes.NewReader(file), func(_ *BackupSummary, line *BackupLine) error {
		lines = append(lines, *line)
		return nil
	})
	return lines, err
}

func TestNoCutOrChangedByteGoesUnnoticed(t *testing.T) {
	log := Log{ID: "l", Lanes: 1, Partitions: 1}
	at := []Position{PositionAt(1<<63, 7)}
	var file bytes.Buffer
	w, err := NewBackupWriter(&file)
	require.NoError(t, err)
	lines := []BackupLine{
		{Record: &BackupRecord{Key: "user.a", Value: []byte(`{"n":18446744073709551615}`)}},
		{Log: &BackupLog{Key: "k", Record: LogRecord{Log: log}, Ends: []Floor{at}}},
		{Function: &BackupFunction{Lanes: []LaneRecord{{Deployment: "d", Positions: at}},
			Record: FunctionRecord{ID: "f", Function: Function{Name: "f"}, State: Paused, Deployment: &Deployment{ID: "d", Log: &log}}}},
		{Letter: &BackupLetter{"f", DeadLetter{Change: Change{Key: []byte{0xff}, Body: []byte("\n"), Collection: &Collection{}}}}},
	}
	for _, line := range lines {
		require.NoError(t, w.Write(line))
	}
	require.NoError(t, w.Finish())
	read, err := linesOf(file.Bytes())
	require.NoError(t, err)
	assert.Equal(t, []any{lines[0], lines[1], lines[2].Function.Lanes, lines[3]}, []any{read[0], read[1], read[2].Function.Lanes, read[3]})

	for i := range file.Len() {
		_, err := linesOf(file.Bytes()[:i])
		require.ErrorIs(t, err, ErrBadBackup, "cut at %d", i)
		changed := bytes.Clone(file.Bytes())
		changed[i] ^= 1 << (i % 8)
		// A few bits of gzip's own carry nothing.
		if again, err := linesOf(changed); err == nil {
			require.Equal(t, read, again, "byte %d", i)
		}
	}
}

func TestABackupThatWouldMisleadTheServicesIsRefused(t *testing.T) {
	const header, end = `{"millrace_backup":1,"id":"b"}` + "\n", "\n" + `{"end":true}`
	function := func(fields string) string {
		return `{"function":{"record":{"function":{"appname":"f"},` + fields + `}}}`
	}
	for text, want := range map[string]string{
		`{"millrace_backup":2}`: "format version 2",
		`[]`:                    "not a file that millrace backup wrote",
		header + function(`"id":"f","state":"undeployed"`):                                                      "last line is missing",
		header + function(`"id":"*","state":"undeployed"`) + end:                                                "line 2",
		header + function(`"id":"f","state":"deployed"`) + end:                                                  "line 2",
		header + function(`"id":"f","state":"paused","deployment":{"id":"d","log":{"id":"l","lanes":1}}`) + end: "line 2",
		header + `{"letter":{"function":"other","letter":{"change":{"collection":{}}}}}` + end:                  "line 2",
		header + `{"record":{"key":"a.>","value":1}}` + end:                                                     "line 2",
		header + `{"unknown":{}}` + end:                                                                         "line 2",
		header + `{"end":true}` + end:                                                                           "out of order",
	} {
		var file bytes.Buffer
		packed := gzip.NewWriter(&file)
		_, err := io.Copy(packed, strings.NewReader(text))
		require.NoError(t, err)
		require.NoError(t, packed.Close())
		_, err = linesOf(file.Bytes())
		assert.ErrorContains(t, err, want, text)
	}
}
