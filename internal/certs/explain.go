package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// Advice returns the way out of a failed handshake, or "" for any other error.
// caSetting is where the user names an authority.
func Advice(err error, caSetting string) string {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case is[x509.HostnameError](err):
		return "connect by a name that the server's certificate lists, or add this one to it"
	case isInvalid && invalid.Reason == x509.Expired:
		return "renew the server's certificate, or set this machine's clock right"
	case isInvalid, is[x509.UnknownAuthorityError](err), is[*tls.CertificateVerificationError](err):
		return "give the certificate of the authority that signed the server's in " + caSetting
	case is[tls.RecordHeaderError](err):
		return "that port does not speak TLS"
	}
	return ""
}

// Explain adds Advice to an error, if there is any.
func Explain(err error, caSetting string) error {
	if advice := Advice(err, caSetting); advice != "" {
		return fmt.Errorf("%w: %s", err, advice)
	}
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
