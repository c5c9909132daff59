//go:build !linux

package consumer

func waitTurns() {}
