// Package server is `loadline serve`: a standing coordinator with a queue of
// runs, an index of their result folders, and the API and page over both. It
// measures nothing itself, words no figure, and knows no flag's meaning.
package server
