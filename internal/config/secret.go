package config

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"millrace/internal/usertext"
)

// Password is a secret in one of its three forms.
type Password struct {
	Text string `yaml:"password"`
	Env  string `yaml:"password_env"`
	File string `yaml:"password_file"`
}

// Token is a Password under other keys.
type Token struct {
	Text string `yaml:"token"`
	Env  string `yaml:"token_env"`
	File string `yaml:"token_file"`
}

// variableName tells a name from a secret that was put under the wrong key.
var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// Read returns nothing if the secret is not given. key is its name in the file.
func (p Password) Read(key string, getenv func(string) string) (string, error) {
	switch p {
	case Password{Text: p.Text}:
		return p.Text, nil
	case Password{Env: p.Env}:
		if secret := getenv(p.Env); secret != "" {
			return secret, nil
		} else if !variableName.MatchString(p.Env) {
			return "", fmt.Errorf("%s_env must be the name of a variable that is set", key)
		}
		return "", fmt.Errorf("%s_env names %s, which is not set", key, p.Env)
	case Password{File: p.File}:
		text, err := usertext.ReadFile(p.File)
		if unread, ok := errors.AsType[*fs.PathError](err); ok && !strings.Contains(p.File, "/") {
			err = unread.Err
		}
		if err != nil {
			return "", fmt.Errorf("%s_file: %w", key, err)
		}
		if secret := strings.TrimRight(string(text), "\r\n"); secret != "" {
			return secret, nil
		}
		return "", fmt.Errorf("%s_file: %s is empty", key, p.File)
	}
	return "", giveOne(key)
}

func giveOne(key string) error {
	return fmt.Errorf("give one of %[1]s and %[1]s_env, or %[1]s_file", key)
}
