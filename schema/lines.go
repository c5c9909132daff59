package schema

import (
	"bufio"
	"bytes"
)

// SplitLines is bufio.ScanLines, which by itself would search all of a long line again after each small read.
func SplitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}
