// Package coordinator runs experiments. It plans the trials, splits each
// schedule across agents, and keeps what they report in a result folder.
//
// It never contacts an engine itself and does not know how an agent sends:
// every request, probe and flush goes through an agent, over gRPC.
package coordinator
