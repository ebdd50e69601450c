// Command fidelity measures how much of its own delay a load client puts into
// the figures that it reports. docs/performance.md has the method and the results.
//
// It runs loadline and its peers as programs, and imports none of their code.
package main
