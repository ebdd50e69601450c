// Package interop holds only tests, which run loadline against engines that it
// did not write. Each live test skips unless the environment names its engine;
// recordings of those engines are replayed always. See docs/contributing.md#real-engines.
package interop
