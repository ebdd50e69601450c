//go:build !linux

package turn

func yield() {}
