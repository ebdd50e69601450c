package sim

// The tokenizer needs no vocabulary file, because a token's id spells its text.
// A token is a single byte, or a piece: up to six ASCII letters, perhaps
// capitalised, perhaps after a space. Longer words take several pieces, and so
// does one short word in eight, so that a client which takes a word for a token
// is found out.
type token int32

const (
	beginToken token = 0 // opens every text prompt
	turnToken  token = 1 // opens each turn of a chat
	firstByte  token = 2
	firstPiece       = firstByte + 256

	pieceLetters = 6
	spellings    = 26 * (1 + 26*(1+26*(1+26*(1+26*(1+26)))))
	vocabulary   = firstPiece + 4*spellings

	afterSpace  = 1
	capitalised = 2
)

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// tokenize appends the tokens of text.
func tokenize(tokens []token, text string) []token {
	for len(text) > 0 {
		next, size := firstToken(text)
		tokens = append(tokens, next)
		text = text[size:]
	}
	return tokens
}

func firstToken(text string) (t token, size int) {
	var form token
	start := 0
	if text[0] == ' ' && len(text) > 1 {
		form, start = afterSpace, 1
	}
	if isUpper(text[start]) {
		form |= capitalised
	} else if !isLower(text[start]) {
		return firstByte + token(text[0]), 1
	}
	end := start + 1
	for end < len(text) && end-start < pieceLetters && isLower(text[end]) {
		end++
	}
	if end-start >= 4 && isRare(spell(text[start:end])) {
		end -= 2
	}
	return firstPiece + 4*spell(text[start:end]) + form, end
}

// spell numbers the strings a, b, ... z, aa, ab, ... from 0.
func spell(letters string) token {
	var n token
	for i := range len(letters) {
		n = 26*n + token(letters[i]|0x20-'a') + 1
	}
	return n - 1
}

// isRare picks one spelling in eight, by Fibonacci hashing.
func isRare(spelling token) bool { return uint32(spelling)*2654435769>>29 == 0 }

// appendText appends the text of t, which must be within the vocabulary.
func appendText(text []byte, t token) []byte {
	if t < firstByte {
		return text
	}
	if t < firstPiece {
		return append(text, byte(t-firstByte))
	}
	t -= firstPiece
	if t&afterSpace != 0 {
		text = append(text, ' ')
	}
	var letters [pieceLetters]byte
	i := len(letters)
	for n := t/4 + 1; n > 0; n = (n - 1) / 26 {
		i--
		letters[i] = 'a' + byte((n-1)%26)
	}
	if t&capitalised != 0 {
		letters[i] -= 'a' - 'A'
	}
	return append(text, letters[i:]...)
}
