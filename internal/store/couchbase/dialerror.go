package couchbase

import (
	"errors"
	"fmt"
	"strings"

	"millrace/internal/certs"
)

const caSetting = "the cluster's ca_file"

// explainDial names what in the URL can make a port that is open look dead.
func (c *cluster) explainDial(err error) error {
	mute := errors.Is(err, errTimedOut) || errors.Is(err, errHungUp)
	switch {
	case mute && strings.Contains(c.URL, "network=external"):
		return fmt.Errorf("%w: if it is up, check that every node has an external address, with its ports", err)
	case mute && strings.HasPrefix(c.URL, "couchbase://") && (strings.Contains(c.URL, ":11207") || strings.Contains(c.URL, ".cloud.couchbase.com")):
		return fmt.Errorf("%w: that address takes TLS, so use couchbases://", err)
	}
	return err
}

func explainTLS(err error) error { return certs.Explain(err, caSetting) }
