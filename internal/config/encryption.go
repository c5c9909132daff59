package config

import (
	"errors"
	"fmt"
)

// EncryptionKey is a Password under other keys.
type EncryptionKey struct {
	Text string `yaml:"encryption_key"`
	Env  string `yaml:"encryption_key_env"`
	File string `yaml:"encryption_key_file"`
}

// minKeySize keeps out a password: JetStream does nothing to slow down a guess.
const minKeySize = 32

func (f file) encryptionKey(getenv func(string) string) (string, error) {
	key, err := Password(f.Storage.EncryptionKey).Read("encryption_key", getenv)
	switch {
	case err != nil:
		return "", fmt.Errorf("storage: %w", err)
	case key != "" && len(f.NATS.URLs) > 0:
		return "", errors.New("storage.encryption_key is for the embedded JetStream: give an external NATS its key in its own config")
	case key != "" && len(key) < minKeySize:
		return "", fmt.Errorf("storage.encryption_key must have at least %d characters: make one with openssl rand -hex 32", minKeySize)
	}
	return key, nil
}
