package schema

import (
	"bytes"
	"encoding/json"
	"strconv"

	fastjson "github.com/segmentio/encoding/json"
)

// RecordVersion is the format of every JSON record that millrace stores.
const RecordVersion = 1

type envelope[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record"`
}

// EncodeRecord wraps a record with its format version.
func EncodeRecord[T any](record T) ([]byte, error) {
	return json.Marshal(envelope[T]{RecordVersion, record})
}

// DecodeRecord reads what EncodeRecord wrote.
func DecodeRecord[T any](data []byte) (T, error) {
	var stored envelope[T]
	err := fastjson.Unmarshal(data, &stored)
	if stored.Version > RecordVersion {
		err = errNewerFormat("record", stored.Version)
	}
	return stored.Record, err
}

// EncodeTimer is EncodeRecord without a second look at the context, which must be JSON.
func EncodeTimer(timer *Timer) ([]byte, error) {
	const aboutTheRest = 160
	dst := make([]byte, 0, len(timer.Context)+len(timer.Reference)+aboutTheRest)
	return fastjson.Append(dst, envelope[*Timer]{RecordVersion, timer}, fastjson.TrustRawMessage)
}

// PeekTimer reads the first two fields of a timer's record. One that cannot be read is due.
func PeekTimer(record []byte) (due int64, claimed bool) {
	rest, asEncoded := bytes.CutPrefix(record, []byte(`{"version":1,"record":{"due":`))
	digits, rest, _ := bytes.Cut(rest, []byte(","))
	if due, err := strconv.ParseInt(string(digits), 10, 64); asEncoded && err == nil {
		return due, bytes.HasPrefix(rest, []byte(`"worker":`))
	}
	timer, _ := DecodeRecord[Timer](record)
	return timer.Due, timer.Worker != ""
}
