package consumer

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWaitsDoubleUpToTheCap(t *testing.T) {
	asks := func(header string) error { return &curlFailure{retryAfter: retryAfter(header)} }
	for _, c := range []struct {
		backoff     time.Duration
		failures    int
		failure     error
		least, most time.Duration
	}{
		{time.Second, 1, nil, time.Second, 1250 * time.Millisecond},
		{time.Second, 4, nil, 8 * time.Second, 10 * time.Second},
		{time.Millisecond, 1000, nil, longestBackoff, longestBackoff},
		{time.Hour, 1000, nil, time.Hour, time.Hour},
		{0, 9, nil, 0, 0},
		{0, 1, asks("40"), 40 * time.Second, 50 * time.Second},
		{0, 1, asks("99999999999999999999"), longestBackoff, longestBackoff},
		{0, 1, asks(time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)), 50 * time.Second, 75 * time.Second},
		{0, 1, asks("Fri, 31 Dec 9999 23:59:59 GMT"), longestBackoff, longestBackoff},
		{time.Second, 1, asks("-3"), time.Second, 1250 * time.Millisecond},
	} {
		wait := policy{backoff: c.backoff}.wait(c.failures, c.failure)
		assert.True(t, c.least <= wait && wait <= c.most, "%+v waits %v", c, wait)
	}
}
