// Package faults holds only tests: real coordinators and agents that are
// killed, paused, cut off and starved of disk, on loopback and in network
// namespaces. They need Linux and LOADLINE_SLOW=1.
package faults
