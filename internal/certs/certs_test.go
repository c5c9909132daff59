package certs_test

import (
	"log/slog"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/certs/certstest"
)

func TestAListenerFollowsARenewalOnceBothFilesAreThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := certstest.New(t)
		pair, renewed := authority.Issue("old.test"), authority.Issue("new.test")
		server, err := pair.Server(slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		served := func() string {
			time.Sleep(time.Second)
			certificate, err := server.GetCertificate(nil)
			require.NoError(t, err)
			return certificate.Leaf.DNSNames[0]
		}
		require.NoError(t, os.Rename(renewed.CertFile, pair.CertFile))
		assert.Equal(t, "old.test", served())
		require.NoError(t, os.Rename(renewed.KeyFile, pair.KeyFile))
		assert.Equal(t, "new.test", served())
	})
}
