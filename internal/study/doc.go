// Package study runs a Spec into a result folder. A strategy, which is a pure
// function of what has been measured, chooses each trial; one runner carries them out.
//
// It never contacts an engine itself and does not know how an agent sends:
// every request, probe and flush goes through an agent.
package study
