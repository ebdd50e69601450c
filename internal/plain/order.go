package plain

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// piece is a number, a version such as 0.10.1, or the text between them.
var piece = regexp.MustCompile(`\d+(\.\d+)*|\D+`)

// Compare orders names as people do, with the numbers in them by value: c2 before c16, 0.25 before 0.5, and 0.9.2 before 0.10.1.
func Compare(a, b string) int {
	return cmp.Or(slices.CompareFunc(pieces(a), pieces(b), comparePieces), strings.Compare(a, b))
}

func pieces(name string) (all []string) {
	for _, p := range piece.FindAllString(name, -1) {
		if isNumber(p) && strings.Count(p, ".") > 1 {
			all = append(all, strings.Split(p, ".")...)
		} else {
			all = append(all, p)
		}
	}
	return all
}

func isNumber(p string) bool { return p[0] >= '0' && p[0] <= '9' }

func comparePieces(a, b string) int {
	if !isNumber(a) || !isNumber(b) {
		return strings.Compare(a, b)
	}
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Compare(x, y)
}
